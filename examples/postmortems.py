"""Eight postmortems of one outage, through the four strategies for free text.

python examples/postmortems.py [JUDGE]

The outage is invented, and the texts are model-written. Five tell the same story in different words. Draw 3 blames
a traffic spike, draw 6 has the wrong duration, and draw 5 alone names the cause beneath the leak.
"""

import json
import sys
from pathlib import Path

import votary

FOLDER = Path(__file__).with_suffix("")
QUESTION = "Summarise the checkout outage."

texts = [path.read_text() for path in sorted(FOLDER.glob("*.txt"))]
reports = (FOLDER / "reports.jsonl").read_text().splitlines()
schema = json.loads((FOLDER / "schema.json").read_text())
judge = sys.argv[1] if len(sys.argv) > 1 else None

for strategy, responses in [
    (votary.Cluster(), texts),
    (votary.Fields(schema=schema), reports),
    (votary.Select(judge_tokens=24), texts),
    (votary.Claims(judge_tokens=128), texts),
]:
    result = votary.vote(responses, strategy=strategy, question=QUESTION, model=judge, seed=0)
    print(f"\n{type(strategy).__name__}: {result.agreement:.0%} agree", result.text.strip(), sep="\n")
    for warning in result.warnings:
        print(f"  warning: {warning}")
    for dissent in result.dissent:
        print(f"  dissent of {dissent.draws}: {dissent.field + ': ' if dissent.field else ''}{dissent.text}")
