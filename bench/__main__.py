"""Print every benchmark as one Markdown table, or only the jobs named on the command line."""

import argparse
import multiprocessing
import os
import sys

from bench.race import HEADER, run

JOBS = {
    "default": ("beside_lightgbm", "flights_to_parquet", "in_sql", "single_rows"),
    "classifier": ("fit", "score", "score_parquet", "score_memory", "fit_parquet"),
    "analysis": ("rules", "expressions", "expression_memory", "small_files"),
    "searches": ("reducts", "all_reducts", "dominance", "algorithms", "segments", "summaries"),
    "scale": ("memory_limit", "cluster"),
    "shapes": (
        "small",
        "wide",
        "very_wide",
        "thousand_classes",
        "many_classes",
        "many_values",
        "long_strings",
        "half_null",
        "many_files",
        "many_rows",
        "ways_in",
        "start_up",
        "growth",
    ),
}


def main():
    known = {job: module for module, jobs in JOBS.items() for job in jobs}
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--data", required=True, help="the folder of real.json, uci/ and arff/")
    parser.add_argument("jobs", nargs="*", help=", ".join(known))
    arguments = parser.parse_args()
    chosen = arguments.jobs
    if unknown := [job for job in chosen if job not in known]:
        sys.exit(f"There is no job {unknown[0]!r}. The jobs are {', '.join(known)}.")
    os.environ["RSFRAME_BENCH_DATA"] = arguments.data
    print(HEADER, flush=True)
    failed = []
    for job in chosen or known:
        # A process for each job keeps one job's memory out of the next one's peak.
        process = multiprocessing.get_context("spawn").Process(target=run, args=(known[job], job))
        process.start()
        process.join()
        failed += [job] if process.exitcode else []
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
