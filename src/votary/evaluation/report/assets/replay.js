// The page of `votary replay` and `votary tune`: the frontier, the table, and how far to trust the confidence.

const DOT_COLORS = ["blue", "teal", "amber", "violet", "rose"];

function drawFrontier(scored) {
  const pointOf = (each) => ({ x: each[DATA.price], y: each.accuracy });
  const frontier = scored
    .filter((each) => each.frontier)
    .map((each) => ({ ...pointOf(each), low: each.low, high: each.high }))
    .sort((one, other) => one.x - other.x);
  // Past the colours, only the first strategy is named, and the table has the rest.
  const named = scored.length > DOT_COLORS.length ? 1 : scored.length;
  const dots = scored.map((each, place) => ({
    label: place < named ? each.strategy : "",
    color: place < named ? DOT_COLORS[place] : "slate",
    points: [pointOf(each)],
    marked: each[DATA.price],
  }));
  lineChart(byId("frontier"), {
    lines: [{ color: "slate", points: frontier }, ...dots.reverse()],
    xLabel: `${DATA.price.replace("_", " ")} for a question`,
    log: 10,
  });
}

function drawConfidence(check) {
  const curve = (bins) => bins.filter(([, , share]) => share >= 0.01).map(([x, y]) => ({ x, y }));
  lineChart(byId("reliability"), {
    lines: [
      { label: "confidence", color: "blue", points: curve(check.reliability) },
      { label: "vote share", color: "amber", points: curve(check.vote_share_reliability) },
      { label: "ideal", color: "slate", dashed: true, points: [0, 1].map((x) => ({ x, y: x })) },
    ],
    xLabel: "stated probability",
    xFormat: wholePercent,
  });
  lineChart(byId("risk"), {
    lines: [{ label: "wrong answers", color: "rose", points: check.risk_by_coverage.map(([x, y]) => ({ x, y })) }],
    xLabel: "of the questions answered",
    xFormat: wholePercent,
  });
}

fill(byId("facts"), DATA.facts.map((fact) => el("li", null, fact)));
fill(byId("table"), tableOf(DATA.table));
fill(byId("findings"), sentencesOf(DATA));

const scored = DATA.strategies.filter((each) => each.accuracy !== null && each[DATA.price] > 0);
const check = DATA.strategies.find((each) => each.confidence)?.confidence;
byId("frontier-card").hidden = !scored.some((each) => each.frontier);
byId("confidence").hidden = !check;
if (!byId("frontier-card").hidden) drawFrontier(scored);
if (check) drawConfidence(check);
