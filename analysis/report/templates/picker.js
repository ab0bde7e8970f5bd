(() => {
  const element = (id) => document.getElementById(id);
  const data = JSON.parse(element("cycles").textContent);
  const [select, zoom, plot] = ["cycle", "zoom", "plot"].map(element);
  const [left, top, width, height] = [80, 10, 660, 380];

  function add(parent, name, attributes, text = "") {
    const made = parent.appendChild(document.createElementNS(parent.namespaceURI, name));
    for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
    made.textContent = text;
    return made;
  }

  function axis(cycles, key) {
    const values = cycles.flatMap((cycle) => [Math.min(...cycle[key]), Math.max(...cycle[key])]);
    const margin = 0.04 * (Math.max(...values) - Math.min(...values)) || 1;
    const [low, high] = [Math.min(...values) - margin, Math.max(...values) + margin];
    const power = 10 ** Math.floor(Math.log10((high - low) / 8));
    const step = power * [1, 2, 5, 10].find((times) => times * power >= (high - low) / 8);
    const ticks = [];
    for (let n = Math.ceil(low / step); n * step <= high; n++) ticks.push(Number((n * step).toPrecision(10)));
    return { ticks, share: (value) => (value - low) / (high - low) };
  }

  function draw() {
    const chosen = data.cycles[select.selectedIndex];
    const [x, y] = ["x", "y"].map((key) => axis(zoom.checked ? [chosen] : data.cycles, key));
    plot.replaceChildren();
    const area = add(plot, "svg", { x: left, y: top, width, height });
    for (const tick of x.ticks) {
      const at = width * x.share(tick);
      add(area, "line", { x1: at, x2: at, y1: 0, y2: height, class: tick ? "" : "zero" });
      add(plot, "text", { x: left + at, y: top + height + 18, "text-anchor": "middle" }, tick);
    }
    for (const tick of y.ticks) {
      const at = height * (1 - y.share(tick));
      add(area, "line", { x1: 0, x2: width, y1: at, y2: at, class: tick ? "" : "zero" });
      add(plot, "text", { x: left - 6, y: top + at + 4, "text-anchor": "end" }, tick);
    }
    add(plot, "text", { x: left + width / 2, y: top + height + 42, "text-anchor": "middle" }, data.x);
    add(plot, "text", { transform: `translate(14 ${top + height / 2}) rotate(-90)`, "text-anchor": "middle" }, data.y);
    for (const cycle of [...data.cycles.filter((other) => other !== chosen), chosen]) {
      const points = cycle.x.map((value, n) => `${width * x.share(value)},${height * (1 - y.share(cycle.y[n]))}`);
      const line = add(area, "polyline", { points: points.join(" "), class: cycle === chosen ? "chosen" : "" });
      line.onclick = () => choose(data.cycles.indexOf(cycle));
    }
    element("facts").replaceChildren();
    for (const [name, value] of chosen.facts) {
      const pair = add(element("facts"), "div", {});
      add(pair, "dt", {}, name);
      add(pair, "dd", {}, value);
    }
  }

  function choose(index) {
    select.selectedIndex = Math.max(0, Math.min(index, data.cycles.length - 1));
    draw();
  }

  select.onchange = zoom.onchange = draw;
  element("previous").onclick = () => choose(select.selectedIndex - 1);
  element("next").onclick = () => choose(select.selectedIndex + 1);
  element("picker").hidden = false;
  choose(data.cycles.length - 1);
})();
