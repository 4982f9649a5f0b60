// Draws a Chart of parts.py with Chart.js, in the page's colours.

/** A colour of the style sheet, as light or dark now makes it. */
function colour(tone) {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(--${typeof tone === "number" ? `palette-${tone % 8}` : tone})`;
  const found = getComputedStyle(probe).color;
  probe.remove();
  return found;
}

const figures = (shares) =>
  new Intl.NumberFormat("en", shares ? { style: "percent", maximumFractionDigits: 1 } : {}).format;

function dataset(spec, { name, values, tone, style }) {
  const common = { label: name, data: values, backgroundColor: colour(tone), borderColor: colour(tone) };
  if (style === "tick") {
    const mark = { pointStyle: "line", pointRotation: 90, rotation: 90, pointRadius: 13, pointHoverRadius: 13, borderWidth: 2 };
    return { ...common, ...mark, type: "line", showLine: false, order: -1 };
  }
  if (spec.kind !== "lines") return { ...common, borderRadius: 2, maxBarThickness: 44, categoryPercentage: 0.78, barPercentage: 0.94 };
  const data = values.map(([x, y]) => ({ x, y }));
  if (style === "dashed") return { ...common, data, borderDash: [4, 4], borderWidth: 1.2, pointRadius: 0 };
  const lowest = Math.min(...data.map(({ y }) => y));
  return { ...common, data, borderWidth: 2, pointRadius: data.map(({ y }) => (y === lowest ? 4 : 0)) };
}

/** Writes each bar's value at its end. A stack has what was kept, then what was dropped. */
const valueLabels = (spec, red = colour("bad")) => ({
  id: "values",
  afterDatasetsDraw(chart) {
    const bars = chart.getSortedVisibleDatasetMetas().filter((meta) => meta.type === "bar");
    Object.assign(chart.ctx, { font: `11px ${Chart.defaults.font.family}`, textAlign: "left", textBaseline: "middle" });
    for (const meta of spec.kind === "stacked" ? bars.slice(0, 1) : bars) {
      meta.data.forEach((bar, n) => {
        const end = spec.kind === "stacked" ? Math.max(...bars.map(({ data }) => data[n].x)) : bar.x;
        const text = figures(spec.shares)(spec.series[meta.index].values[n] ?? 0);
        const lost = spec.kind === "stacked" && spec.series.find(({ tone }) => tone === "bad")?.values[n];
        chart.ctx.fillStyle = Chart.defaults.color;
        chart.ctx.fillText(text, end + 5, bar.y + 1);
        chart.ctx.fillStyle = red;
        if (lost) chart.ctx.fillText(`−${figures(false)(lost)}`, end + 10 + chart.ctx.measureText(text).width, bar.y + 1);
      });
    }
  },
});

function scales(spec, sideways) {
  const title = (text) => ({ display: Boolean(text), text });
  const measure = {
    stacked: spec.kind === "stacked",
    border: { display: false },
    ticks: { maxTicksLimit: 6, maxRotation: 0, includeBounds: false, callback: figures(spec.shares), ...(spec.shares || spec.kind === "lines" ? {} : { precision: 0 }) },
  };
  const category = { stacked: spec.kind === "stacked", grid: { display: false }, ticks: { autoSkip: !sideways } };
  if (!sideways) {
    const across = spec.kind === "lines" ? { type: "linear", bounds: "data", grid: { display: false } } : category;
    return { x: { ...across, title: title(spec.across) }, y: { ...measure, ...(spec.kind === "lines" && { bounds: "data" }), title: title(spec.up) } };
  }
  category.ticks.callback = function (n) {
    const room = Math.floor(this.chart.width / 19);
    return spec.labels[n].length > room ? `${spec.labels[n].slice(0, room - 1)}…` : spec.labels[n];
  };
  return { x: { ...measure, title: title(spec.across) }, y: category };
}

/** One entry for the series that share a name, such as the seeds of a variant. A click hides them all. */
const legend = (spec) => ({
  display: spec.series.length > 1,
  align: "end",
  labels: {
    boxWidth: 11,
    boxHeight: 11,
    filter: (item) => spec.series.findIndex(({ name }) => name === item.text) === item.datasetIndex,
    sort: (a, b) => a.datasetIndex - b.datasetIndex,
  },
  onClick(_, item, { chart }) {
    spec.series.forEach(({ name }, n) => name === item.text && chart.setDatasetVisibility(n, item.hidden));
    chart.update();
  },
});

/** `pick` hears the label of a bar that is clicked. */
function drawChart(canvas, spec, pick) {
  const sideways = spec.kind === "bars" || spec.kind === "stacked";
  const abreast = spec.kind === "bars" ? spec.series.filter(({ style }) => style === "solid").length : 1;
  if (sideways) canvas.parentNode.style.height = `${spec.labels.length * (14 + 11 * abreast) + 90}px`;
  if (spec.kind === "lines") canvas.parentNode.style.height = "400px";
  Object.assign(Chart.defaults, { color: colour("faint"), borderColor: colour("line"), animation: false });
  Chart.defaults.font.family = getComputedStyle(canvas).fontFamily;
  Chart.getChart(canvas)?.destroy();
  const value = ({ parsed }) => figures(spec.shares)(sideways ? parsed.x : parsed.y);
  new Chart(canvas, {
    type: spec.kind === "lines" ? "line" : "bar",
    data: { labels: spec.labels, datasets: spec.series.map((series) => dataset(spec, series)) },
    plugins: sideways ? [valueLabels(spec)] : [],
    options: {
      indexAxis: sideways ? "y" : "x",
      maintainAspectRatio: false,
      layout: { padding: { right: { stacked: 84, bars: 40 }[spec.kind] ?? 4 } },
      interaction: spec.kind === "lines" ? { mode: "nearest", intersect: false } : { mode: "index", axis: sideways ? "y" : "x", intersect: false },
      scales: scales(spec, sideways),
      plugins: { legend: legend(spec), tooltip: { callbacks: { label: (item) => `${item.dataset.label}: ${value(item)}` } } },
      onClick: (_, [bar]) => bar && spec.labels.length && pick(spec.labels[bar.index]),
    },
  });
}
