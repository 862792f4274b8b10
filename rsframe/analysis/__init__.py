"""What follows from the counts: regions, rules, flow graphs, reducts and algorithms."""
