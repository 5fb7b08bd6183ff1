// Show the frame that the controls ask for. book/interactive/drawing.py writes the frames.

function draw(panel, lines) {
  const curves = lines.filter((line) => line.style !== "dots");
  const dots = lines
    .filter((line) => line.style === "dots")
    .flatMap((line) => line.x.map((x, i) => ({ ...line, x, y: line.y[i] })));
  for (const [name, rows] of Object.entries({ curves, dots })) {
    const table = panel.document.get_model_by_name(name);
    table.data = Object.fromEntries(table.columns().map((key) => [key, rows.map((row) => row[key])]));
  }
}

async function bringToLife(live) {
  const data = JSON.parse(live.querySelector("script").textContent);
  const { plots, picks, values, fixed, frames, lines } = data;
  const controls = [...live.querySelectorAll(".explorer-control")];
  const inputOf = (control) => control.querySelector("input:is([type=range], :checked)");

  live.hidden = false;
  const places = [...live.querySelector(".explorer-panels").children];
  const panels = await Promise.all(
    plots.map(async (plot, i) => (await Bokeh.embed.embed_item(plot, places[i])).roots[0].model),
  );

  function show() {
    // The frames are listed with the last control changing fastest.
    let position = 0;
    controls.forEach((control, i) => {
      const input = inputOf(control);
      position = position * values[i].length + Number(input.value);
      if (input.type === "range") {
        const text = input.dataset.texts.split("|")[input.value];
        input.ariaValueText = control.querySelector("b").textContent = text;
      }
    });
    const [moving, reading] = frames[position];
    panels.forEach((panel, i) => draw(panel, [...fixed[i], ...moving[i]].map((n) => lines[n])));
    live.querySelector("output").textContent = reading;
  }

  function pick({ x, y }) {
    [x, y].forEach((wanted, i) => {
      const distances = values[i].map((value) => Math.abs(value - wanted));
      inputOf(controls[i]).value = distances.indexOf(Math.min(...distances));
    });
    show();
  }

  panels.filter((_, i) => picks[i]).forEach((panel) => panel.on_event("tap", pick));
  live.addEventListener("input", show);
  show();
  live.closest("figure").classList.add("alive");
}

Bokeh.set_log_level("warn");
document.querySelectorAll(".explorer-live").forEach(bringToLife);
