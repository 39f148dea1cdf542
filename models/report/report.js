// Draws the report's plots, which come in the order of their places on the page.
const plots = JSON.parse(document.getElementById("plots").textContent);

document.querySelectorAll(".plot").forEach((place, index) => {
  const { title, traces, layout, x_title, y_title } = plots[index];
  const name = title.toLowerCase().replaceAll(" ", "-");
  const named = traces.filter((trace) => trace.showlegend).length;
  const above = { orientation: "h", x: 0, y: 1.01, yanchor: "bottom" };
  const legend = { traceorder: "normal", ...(named <= 6 && above) };
  drawPlot(place, name, traces, x_title, y_title, { ...layout, showlegend: named > 1, legend });
  const [picture, numbers] = place.parentElement.querySelectorAll("button.save");
  picture.onclick = () => Plotly.downloadImage(place, { format: "svg", filename: name, width: null, height: null });
  numbers.onclick = () => saveNumbers(place, name);
});
