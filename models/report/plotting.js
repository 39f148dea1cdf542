// Draws one plot, whose toolbar saves it as SVG, and its numbers as CSV.
function saveNumbers(plot, name) {
  const shown = (text) => new DOMParser().parseFromString(String(text ?? ""), "text/html").body.textContent;
  const cell = (text) => `"${shown(text).replace(/^[=+@-]/, "'$&").replaceAll('"', '""')}"`;
  const number = (value) => (Number.isFinite(value) ? Number(value.toPrecision(7)) : "");
  const rows = plot.data.filter((trace) => trace.meta !== "guide").flatMap((trace) => {
    if (trace.z) return trace.z.flatMap((values, at) => values.map((z, across) => [cell(trace.name), ...[trace.x[across], trace.y[at], z].map(number)]));
    return Array.from(trace.x, (x, at) => {
      const y = trace.y?.[at], bars = trace.error_y;
      const ends = bars ? [y - bars.arrayminus[at], y + bars.array[at]] : [];
      return [cell(trace.name), ...[x, y, trace.customdata?.[at], ...ends].map(number)];
    });
  });
  const { xaxis, yaxis, meta } = plot.layout;
  const heads = ["series", xaxis.title.text || "x", yaxis.title.text || "y", meta ?? "value", "low", "high"];
  const width = rows.reduce((most, row) => Math.max(most, row.findLastIndex((each) => each !== "") + 1), 2);
  const lines = [heads.map(cell), ...rows].map((row) => Array.from({ length: width }, (_, at) => row[at] ?? ""));
  const table = new Blob(["\ufeff", lines.join("\n"), "\n"], { type: "text/csv" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(table), download: `${name}.csv` }).click();
}

// `layout.meta` names what the traces' `customdata` holds.
function drawPlot(place, name, traces, xTitle, yTitle, { xaxis, yaxis, ...layout } = {}) {
  const axis = (text, more) => ({
    title: { text, standoff: 8 }, automargin: true, exponentformat: "power",
    gridcolor: "#edf0f4", zerolinecolor: "#c5ced8", showline: true, linecolor: "#aab5c2", ...more,
  });
  const numbers = { name: "Download the numbers", icon: Plotly.Icons.disk, click: (plot) => saveNumbers(plot, name) };
  return Plotly.react(place, traces, {
    font: { family: getComputedStyle(place).fontFamily, size: 12, color: "#16222f" },
    margin: { l: 52, r: 12, t: 28, b: 44 }, hovermode: "closest",
    xaxis: axis(xTitle, xaxis), yaxis: axis(yTitle, yaxis), ...layout,
  }, {
    responsive: true, displaylogo: false, toImageButtonOptions: { format: "svg", filename: name },
    modeBarButtons: [["toImage", numbers, "zoom2d", "pan2d", "resetScale2d"]],
  });
}
