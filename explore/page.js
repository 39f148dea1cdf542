// Draws an exploration. Every point and pixel carries its row, so that a click leads to the spectrum.
const byId = (id) => document.getElementById(id);
function unpacked(value) {
  if (value?.float32 === undefined) {
    if (typeof value === "object" && typeof value?.[0] !== "number") for (const key in value) value[key] = unpacked(value[key]);
    return value;
  }
  const text = atob(value.float32), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Float32Array(bytes.buffer);
}
const data = unpacked(JSON.parse(byId("document").textContent));

const INK = "#16222f", GREY = "#9aa7b5", MAX_LEGEND = 30;
const MARKERS = ["circle", "diamond", "square", "triangle-up", "cross"];
const clusters = data.columns.find((column) => column.isClusters);
const colour = (code) => (code < 0 ? GREY : data.colours[code % data.colours.length]);
// Plotly reads its labels as markup, and users' text must stay text.
const plain = (text) => text.replace(/[&<>%]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const chosenColumn = () => data.columns[byId("colour-by").selectedIndex];
const valueOf = (column, row) => (column.levels ? column.levels[column.codes[row]] ?? "" : Number(column.values[row].toPrecision(7)));
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const line = (y, name, shade, more) => ({
  x: data.axis, y, name: plain(name), mode: "lines", line: { color: shade, width: 1.3 }, ...more,
});

function draw(figure, traces, xTitle, yTitle, layout) {
  const plot = figure.querySelector(".plot"), isNew = !plot.data;
  drawPlot(plot, figure.id, traces, xTitle, yTitle, layout);
  if (isNew) plot.on("plotly_click", ({ points: [{ customdata }] }) => customdata > 0 && showSpectrum(customdata - 1, true));
}

function drawMeans() {
  const chosen = chosenColumn(), column = chosen.means?.length ? chosen : clusters;
  const band = ({ code, mean, spread }) => [-1, 1].map((sign) => line(
    mean.map((value, at) => value + sign * spread[at]), `${column.levels[code]} ${sign < 0 ? "-" : "+"} SD`, "transparent",
    { fill: sign > 0 ? "tonexty" : "none", fillcolor: `${colour(code)}26`, showlegend: false, hoverinfo: "skip", legendgroup: `${code}` },
  ));
  const named = ({ code, count }, y) => line(y, `${column.levels[code]} (${count})`, colour(code), { legendgroup: `${code}` });
  byId("means").querySelector("p").textContent = `Processed spectra by ${column.name}, with one standard deviation either side.`;
  const legend = { showlegend: true, legend: { tracegroupgap: 0 } };
  draw(byId("means"), [...column.means.flatMap(band), ...column.means.map((each) => named(each, each.mean))], data.axisTitle, "Processed intensity", legend);
  draw(byId("differences"), column.means.map((each) => named(each, each.mean.map((value, at) => value - data.mean[at]))), data.axisTitle, "Difference", legend);
}

function dots(across, up) {
  const column = chosenColumn();
  const trace = (rows, marker, more) => ({
    x: rows.map((row) => across[row]), y: rows.map((row) => up[row]), customdata: rows.map((row) => row + 1),
    text: rows.map((row) => plain(`${valueOf(column, row)}`)), hovertemplate: "Spectrum %{customdata}<br>%{text}<extra></extra>",
    mode: "markers", marker: { size: 6, opacity: 0.75, ...marker }, showlegend: false, ...more,
  });
  if (column.values) return [trace(data.dots, { color: data.dots.map((row) => column.values[row]), colorscale: "Viridis", colorbar: { thickness: 10 } })];
  const style = (code) => [colour(code), MARKERS[Math.floor(Math.max(code, 0) / data.colours.length) % MARKERS.length]];
  if (column.levels.length > MAX_LEGEND) {
    const styles = data.dots.map((row) => style(column.codes[row]));
    return [trace(data.dots, { color: styles.map((each) => each[0]), symbol: styles.map((each) => each[1]) })];
  }
  return [...column.levels.keys(), -1].map((code) => trace(
    data.dots.filter((row) => column.codes[row] === code), { color: style(code)[0], symbol: style(code)[1] },
    { name: plain(column.levels[code] ?? "(blank)"), showlegend: true },
  ));
}

function drawComponents() {
  const shown = ["across", "up"].map((id) => byId(id).selectedIndex), [across, up] = shown;
  const title = (at) => `PC ${at + 1} (${(100 * data.explained[at]).toFixed(1)}%)`;
  draw(byId("scores"), dots(data.scores[across], data.scores[up]), title(across), title(up), { meta: "spectrum" });
  draw(byId("loadings"), shown.map((at, order) => line(data.loadings[at], `PC ${at + 1}`, order ? GREY : INK)), data.axisTitle, "Loading");
}

function drawDistances() {
  const [t, q] = data.limits, limit = { type: "line", line: { color: INK, width: 1, dash: "dash" } };
  const shapes = t ? [{ ...limit, x0: t, x1: t, yref: "paper", y0: 0, y1: 1 }, { ...limit, y0: q, y1: q, xref: "paper", x0: 0, x1: 1 }] : [];
  draw(byId("distances"), dots(data.tSquared, data.q), "Hotelling's T²", "Q residual", { shapes, meta: "spectrum", xaxis: { type: "log", dtick: 1 }, yaxis: { type: "log", dtick: "D2" } });
}

function drawImage(id, heading, caption, span, column) {
  const grid = data.maps[byId("which-map").selectedIndex];
  const figure = byId(id) ?? byId("images").appendChild(
    make("figure", { id, className: `card span${span}` }, make("figcaption", {}, make("h3"), make("p")), make("div", { className: "plot" })),
  );
  figure.querySelector("h3").textContent = heading;
  figure.querySelector("p").textContent = caption;
  const value = (row) => (column.levels ? (column.codes[row] >= 0 ? column.codes[row] : NaN) : column.values[row] ?? NaN);
  const z = grid.rows.map((rows) => rows.map(value));
  let scale;
  if (column.levels) {
    const count = column.levels.length, codes = [...column.levels.keys()];
    scale = {
      zmin: -0.5, zmax: count - 0.5, showscale: count <= MAX_LEGEND,
      colorscale: count > 500 ? "Viridis" : codes.flatMap((code) => [[code / count, colour(code)], [(code + 1) / count, colour(code)]]),
      colorbar: { thickness: 10, tickvals: codes, ticktext: column.levels.map(plain) },
    };
  } else {
    const sorted = Float32Array.from(z.flat()).filter(Number.isFinite).sort(), cut = Math.floor(sorted.length / 100);
    scale = { zmin: sorted[cut], zmax: sorted.at(-1 - cut), colorscale: "Viridis", colorbar: { thickness: 10 } };
  }
  const image = {
    type: "heatmap", name: plain(heading), x: grid.x, y: grid.y, z, customdata: grid.rows.map((rows) => rows.map((row) => row + 1)),
    hoverongaps: false, hovertemplate: "Spectrum %{customdata}<br>x %{x}, y %{y}<extra></extra>", ...scale,
  };
  const bare = { showgrid: false, zeroline: false, constrain: "domain" }, unit = grid.unit && ` (${grid.unit})`;
  const isArea = grid.x.length > 1 && grid.y.length > 1;
  draw(figure, [image], `x${unit}`, `y${unit}`, { xaxis: bare, yaxis: { ...bare, ...(isArea && { scaleanchor: "x" }) } });
}

function drawColumnImage() {
  const column = chosenColumn();
  if (column === clusters) drawImage("column", "PC 1", "The first principal component's scores.", 3, { values: data.scores[0] });
  else drawImage("column", column.name, "The column chosen under “Colour by”.", 3, column);
}

function drawMap() {
  drawImage("clusters", "Clusters", "Click a pixel to see its spectrum.", 3, clusters);
  drawColumnImage();
  const span = (Object.keys(data.ratios).length + data.amounts.length) % 3 ? 3 : 2;
  Object.entries(data.ratios).forEach(([name, values], at) => drawImage(`ratio-${at + 1}`, `Band ratio ${name}`, "Of the heights after processing.", span, { values }));
  data.amounts.forEach((values, at) => drawImage(`component-${at + 1}`, `Unmixed component ${at + 1}`, "Its amount in each spectrum.", span, { values }));
}

const facts = (row) => data.columns.map((column) => [column.name, valueOf(column, row)]).filter(([, value]) => value || value === 0);

function showSpectrum(row, scroll) {
  const part = (values, index, length) => values.subarray(index * length, (index + 1) * length);
  const storedAt = data.stored.rows.indexOf(row), listedAt = data.outliers.findIndex(([outlier]) => outlier === row);
  const rebuilt = () => data.mean.map((value, at) => data.loadings.reduce((sum, loading, pc) => sum + loading[at] * data.scores[pc][row], value));
  const own = storedAt < 0
    ? line(rebuilt(), "from its principal components", colour(1))
    : line(part(data.stored.values, storedAt, data.axis.length), "this spectrum", colour(1));
  byId("spectrum").querySelector("h3").textContent = `Spectrum ${row + 1}`;
  byId("spectrum").querySelector("p").textContent = [data.outliers[listedAt]?.[1], facts(row).map((fact) => fact.join(": ")).join(" · ")].join(" ");
  draw(byId("spectrum"), [line(data.mean, "mean of all", GREY), own], data.axisTitle, "Processed intensity");
  byId("measured").hidden = listedAt < 0;
  if (listedAt >= 0) {
    const { axis, values } = data.measured;
    draw(byId("measured"), [line(part(values, listedAt, axis.length), "as measured", INK, { x: axis })], data.axisTitle, "Intensity");
  }
  if (scroll) byId("spectrum").scrollIntoView({ block: "center" });
}

function offer(id, names, start, ...redraws) {
  byId(id).append(...names.map((name) => new Option(name)));
  byId(id).selectedIndex = Math.min(start, names.length - 1);
  byId(id).addEventListener("change", () => redraws.forEach((redraw) => redraw()));
}

const components = data.explained.map((_, at) => `PC ${at + 1}`), isMap = data.maps.length > 0;
offer("colour-by", data.columns.map((column) => column.name), 0, drawMeans, drawComponents, drawDistances, ...(isMap ? [drawColumnImage] : []));
offer("across", components, 0, drawComponents);
offer("up", components, 1, drawComponents);
byId("outliers").append(...data.outliers.map(([row, cause]) => make(
  "tr", {},
  make("td", {}, make("button", { onclick: () => showSpectrum(row, true) }, `Spectrum ${row + 1}`)),
  make("td", {}, facts(row).filter(([name]) => /^(label|group|specimen|file|name)$/.test(name)).map(([, value]) => value).join(", ")),
  make("td", {}, cause),
)));
if (isMap) {
  offer("which-map", data.maps.map((grid) => grid.name), 0, drawMap);
  drawMap();
}
if (data.pure.length) draw(byId("pure"), data.pure.map((y, at) => line(y, `component ${at + 1}`, colour(at))), data.axisTitle, "Intensity");
drawMeans();
drawComponents();
drawDistances();
showSpectrum(data.outliers[0]?.[0] ?? 0, false);
