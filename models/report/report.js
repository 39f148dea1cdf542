// Draws the report's plots, which come in the order of their places on the page.
const plots = JSON.parse(document.getElementById("plots").textContent);
const axis = (text, more) => ({
  title: { text, standoff: 8 }, automargin: true, exponentformat: "power",
  gridcolor: "#edf0f4", zerolinecolor: "#c5ced8", showline: true, linecolor: "#aab5c2", ...more,
});
const config = { responsive: true, displaylogo: false, modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]] };

document.querySelectorAll(".plot").forEach((place, index) => {
  const { traces, layout, x_title, y_title } = plots[index];
  const named = traces.filter((trace) => trace.showlegend).length;
  const above = { orientation: "h", x: 0, y: 1.01, yanchor: "bottom" };
  Plotly.newPlot(place, traces, {
    ...layout,
    font: { family: getComputedStyle(place).fontFamily, size: 12, color: "#16222f" },
    margin: { l: 52, r: 12, t: 28, b: 44 },
    showlegend: named > 1,
    legend: { traceorder: "normal", ...(named <= 6 && above) },
    xaxis: axis(x_title, layout.xaxis),
    yaxis: axis(y_title, layout.yaxis),
  }, config);
});
