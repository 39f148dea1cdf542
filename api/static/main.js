const result = document.querySelector("[role=status]");

async function call(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/v1/${path}`, body && post);
  document.querySelector("#sign-in").hidden = response.status !== 401;
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.detail);
  return reply;
}

document.querySelector("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    const { id } = await call("scans", { sample: event.target.sample.value });
    const { error } = await call(`scans/${id}?wait=60`);
    if (error) throw new Error(error);
    const [diagnosis] = (await call(`diagnoses?scan_id=${id}`)).items;
    result.textContent = diagnosis.label ?? diagnosis.reasons[0].message;
    const { axis, counts } = await call(`diagnoses/${diagnosis.id}/spectrum`);
    Plotly.react("spectrum", [{ x: axis, y: counts }], { xaxis: { title: { text: "Raman shift (cm⁻¹)" } } });
  } catch (error) {
    result.textContent = error.message;
  }
});

document.querySelector("#simulated").hidden = !(await call("status")).simulated;
