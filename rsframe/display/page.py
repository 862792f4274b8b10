"""Blocks as one HTML page that needs nothing but itself."""

from collections.abc import Sequence
from html import escape

from rsframe.display.document import Block, Heading, Plot, html_of
from rsframe.display.text import printable
from rsframe.errors import import_extra

# The browser itself then refuses to fetch or send anything.
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"

_STYLE = """
* { box-sizing: border-box; }
body { margin: 0; background: #f3f5f8; color: #1f2933; font: 15px/1.55 system-ui, sans-serif; }
header { background: #17324f; color: white; padding: 40px 0 76px; }
header > *, main { max-width: 960px; margin: 0 auto; padding: 0 20px; overflow-wrap: break-word; }
h1 { font-size: 30px; font-weight: 650; line-height: 1.25; letter-spacing: -0.01em; }
header p { color: #b9cbe0; margin: 6px auto 0; }
main { margin-top: -48px; padding-bottom: 40px; }
section {
  background: white; border: 1px solid #e1e6ec; border-radius: 10px;
  margin-bottom: 20px; padding: 24px 30px 14px;
  display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); column-gap: 16px;
}
section > * { grid-column: 1 / -1; }
@media (min-width: 800px) { figure.small { grid-column: auto; } }
section:first-child { font-size: 16px; box-shadow: 0 6px 22px #17324f1f; }
h2 { font-size: 19px; font-weight: 650; margin: 0 0 10px; }
h2 small {
  background: #fdf1dd; border-radius: 99px; color: #7c4a08; font-size: 12px; font-weight: 500;
  display: inline-block; margin-left: 6px; padding: 2px 10px; vertical-align: 2px;
}
p, ul { margin: 0 0 14px; }
ul { padding-left: 20px; }
li { margin-bottom: 6px; }
li::marker { color: #2f6fb0; }
.block { overflow-x: auto; }
table {
  border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums;
  margin: 2px 0 18px; width: 100%;
}
th { border-bottom: 1.5px solid #c9d2dc; color: #616e7c; font-size: 13px; font-weight: 600; }
td { border-bottom: 1px solid #edf0f4; }
th, td { padding: 6px 12px; }
td:first-child { white-space: nowrap; }
tbody tr:hover { background: #f6f9fc; }
figure { border: 1px solid #edf0f4; border-radius: 8px; margin: 4px 0 18px; padding: 4px; }
figcaption { color: #616e7c; font-size: 13px; padding: 0 12px 8px; }
@media (max-width: 600px) {
  section { padding: 16px 14px 4px; }
  h1 { font-size: 23px; }
  th, td { padding: 6px; }
  .wordy tr { border-bottom: 1px solid #edf0f4; display: flex; flex-wrap: wrap; }
  .wordy tr > * { border: 0; flex: 1 1 0; padding: 4px 2px; white-space: nowrap; }
  .wordy tr > :last-child { flex-basis: 100%; order: -1; white-space: normal; }
}
@media print { body { background: none; } figure, table { break-inside: avoid; } }
"""


def as_page(title: str, subtitle: str, blocks: Sequence[Block]) -> str:
    """A whole page, with a section for each heading and the plots drawn."""
    library = import_extra("plotly.offline", "plot").get_plotlyjs()
    sections: list[list[str]] = []
    for at, block in enumerate(blocks):
        if isinstance(block, Heading) or not sections:
            sections.append([])
        sections[-1].append(_html(block, f"figure-{at}"))
    body = "\n".join(f"<section>{''.join(parts)}</section>" for parts in sections)
    title, subtitle = escape(printable(title)), escape(printable(subtitle))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{title}</title>
<style>{_STYLE}</style>
<script>{library}</script>
</head>
<body>
<header><h1>{title}</h1><p>{subtitle}</p></header>
<main>
{body}
</main>
</body>
</html>
"""


def _html(block: Block, identifier: str) -> str:
    if not isinstance(block, Plot):
        return f'<div class="block">{html_of(block, heading="h2")}</div>'
    drawn = block.draw().to_html(
        full_html=False,
        include_plotlyjs=False,
        div_id=identifier,
        config={"displayModeBar": False, "responsive": True},
    )
    caption = f"<figcaption>{escape(block.caption)}</figcaption>" if block.caption else ""
    return f'<figure class="{"small" * block.is_small}">{drawn}{caption}</figure>'
