// Draws a lab's map, lines and chart, plays its generations, and takes the mouse.
// Live labs and recorded ones share it. Python puts STYLES in front of it.
const [WIDTH, HEIGHT, CHART_WIDTH] = [590, 440, 330];
const PLAY_MS = 8000; // The longest that a run or a walk takes to play.
const REACH = 25; // A stroke that comes this many pixels near the map counts as on it.

const pairs = (flat) => Array.from({ length: flat.length / 2 }, (_, i) => [flat[2 * i], flat[2 * i + 1]]);

async function decode(url) {
  const image = Object.assign(new Image(), { src: url });
  await image.decode();
  return image;
}

function cleared(canvas, width) {
  [canvas.width, canvas.height] = [width * devicePixelRatio, HEIGHT * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(pen, { lineJoin: "round", font: "12px sans-serif", textAlign: "center" });
}

// `points` is one line, or with `apart` a list of separate steps. A y of null leaves a gap.
function trace(pen, points, { color, linewidth, alpha = 1, gapcolor }, thickness = 1, apart = false) {
  pen.save();
  pen.beginPath();
  points.forEach(([x, y], i) => {
    if (y !== null) (apart ? i % 2 : points[i - 1]?.[1] != null) ? pen.lineTo(x, y) : pen.moveTo(x, y);
  });
  if (points.length === 1) pen.lineTo(points[0][0] + 0.1, points[0][1]);
  Object.assign(pen, { lineWidth: 1.39 * linewidth * thickness, globalAlpha: alpha, lineCap: gapcolor ? "butt" : "round" });
  if (gapcolor) {
    pen.strokeStyle = gapcolor;
    pen.stroke();
    pen.setLineDash([6, 4]);
  }
  pen.strokeStyle = color;
  pen.stroke();
  pen.restore();
}

function ticks(low, high, least) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = Math.max(least, [1, 2, 5, 10].map((k) => k * power).find((each) => (high - low) / each <= 5));
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => +((first + i) * step).toPrecision(10));
}

function drawChart(pen, { picture, tally, pinned }, generation) {
  const zip = (xs, ys) => xs.map((x, i) => [x, ys[i]]);
  const curves = Object.fromEntries(Object.entries(picture.curves).map(([role, ys]) => [role, zip(picture.numbers, ys)]));
  if (pinned?.axis === picture.axis) curves.pinned = zip(pinned.numbers, pinned.curves.best);
  const [xs, lows, highs] = tally?.band ?? [[], [], []];
  const band = [...zip(xs, lows), ...zip(xs, highs).reverse()].filter(([, y]) => y !== null);
  const all = [...Object.values(curves).flat(), ...band];
  const ys = all.map(([, y]) => y).filter((y) => y !== null);
  const [least, most] = ys.length ? [Math.min(...ys), Math.max(...ys)] : [0, 1];
  const margin = (most - least) / 20 || Math.abs(most) / 20 || 1;
  const [low, high, last] = [least - margin, most + margin, Math.max(1, ...all.map(([x]) => x))];
  const at = ([x, y]) => [75 + (240 * x) / last, y === null ? null : 390 - (335 * (y - low)) / (high - low)];
  const rule = (from, to, color = "#e4e4e4") => trace(pen, [at(from), at(to)], { color, linewidth: 0.7 });
  for (const x of ticks(0, last, 1)) {
    rule([x, low], [x, high]);
    pen.fillText(x, at([x, low])[0], 406);
  }
  for (const y of ticks(low, high, 0)) {
    rule([0, y], [last, y]);
    pen.fillText(y, 70 - pen.measureText(y).width / 2, at([0, y])[1] + 4);
  }
  pen.fillText("generation", 195, 428);
  const styles = { ...(band.length && { "80% of seeds": { ...STYLES.population, linewidth: 12, alpha: 0.3 } }), ...STYLES };
  Object.keys(styles).filter((role) => curves[role] || !STYLES[role]).forEach((role, i) => {
    const [x, y] = [90 + 120 * (i % 2), 10 + 16 * Math.floor(i / 2)];
    if (curves[role]) trace(pen, curves[role].map(at), styles[role], curves[role].length > 1 ? 0.7 : 3);
    else {
      pen.save();
      Object.assign(pen, { fillStyle: styles[role].color, globalAlpha: styles[role].alpha });
      pen.fill(new Path2D(`M${band.map(at).join("L")}`));
      pen.restore();
    }
    trace(pen, [[x, y], [x + 20, y]], styles[role], 0.7);
    pen.fillText(role, x + 30 + pen.measureText(role).width / 2, y + 4);
  });
  rule([generation, low], [generation, high], "#888");
  pen.rotate(-Math.PI / 2);
  pen.fillText(picture.axis, -222, 14);
}

// A walk so far, each step fainter the longer ago it was. Each step has two points.
function drawTrail(pen, walk, step, drying, thickness) {
  for (let i = Math.max(0, step - drying); i < step; i++) {
    trace(pen, walk.slice(2 * i, 2 * i + 2), { color: "#56B4E9", linewidth: 8, alpha: 1 - (step - i - 1) / drying }, thickness);
  }
  trace(pen, walk.slice(2 * step, 2 * step + 1), { ...STYLES.best, linewidth: 13 }, thickness);
}

const create = (tag, properties) => Object.assign(document.createElement(tag), properties);

class Viewer {
  constructor(element, send) {
    element.classList.add("gw-view", "tex2jax_ignore", "mathjax_ignore");
    element.innerHTML = `
      <div class="gw-tools gw-player"><button class="gw-undo">Undo</button></div>
      <div class="gw-pictures">
        <canvas class="gw-map" role="img" aria-label="The map, with the population and its best" width="${WIDTH}" height="${HEIGHT}"></canvas>
        <div class="gw-under">
          <div class="gw-player">
            <button class="gw-play">Play</button>
            <button class="gw-walk" hidden>Watch it walk</button>
            <label>Generation <input type="range" min="0" max="0"> <output></output></label>
            <button class="gw-stop" ${send ? "" : "hidden"}>Stop run</button>
            <span class="gw-doing" role="status"></span>
          </div>
          <div class="gw-status"><b></b><div></div></div>
        </div>
        <canvas class="gw-chart" role="img" aria-label="The cost in each generation" width="${CHART_WIDTH}" height="${HEIGHT}"></canvas>
      </div>
      <div class="gw-tally"><b></b> <i></i> <button class="gw-more">More seeds</button></div>
      <div class="gw-seeds" role="group" aria-label="The seeds, from best to worst"></div>
      <div class="gw-pinned"></div>`;
    const find = (selector) => element.querySelector(selector);
    Object.assign(this, { element, find, send, state: {}, strokes: [], scrubber: find("input"), arrivals: Promise.resolve() });
    this.scrubber.oninput = () => (this.halt(null), this.draw());
    find(".gw-play").onclick = () => this.play();
    find(".gw-walk").onclick = () => this.walk();
    for (const order of ["stop", "more", "undo"]) find(`.gw-${order}`).onclick = () => send({ [order]: true });
    this.takeMouse(find(".gw-map"));
  }

  // Pictures take a moment to decode, so what arrives waits its turn.
  show(news) {
    this.arrivals = this.arrivals.then(async () => {
      if (news.map) news.map.images = await Promise.all(news.map.layers.map(decode));
      for (const frame of news.picture?.frames ?? []) if (frame.image) frame.decoded = await decode(frame.image);
      this.receive(news);
    }).catch(console.error);
  }

  receive(news) {
    const { ticket } = this.state;
    const wasAt = this.frame === this.picture?.frames.at(-1) ? null : this.frame;
    const { state, picture } = Object.assign(this, news);
    // Strokes stay painted until a map includes them.
    this.strokes = this.strokes.slice(this.strokes.findIndex((stroke) => stroke.id === state.stroke) + 1);
    if (ticket !== state.ticket) this.halt(null), (this.scrubber.value = this.scrubber.max);
    if (news.picture) { // More of the same run keeps the reader's place.
      const place = ticket === state.ticket && wasAt ? picture.frames.findIndex((frame) => frame.number >= wasAt.number) : -1;
      this.scrubber.max = picture.frames.length - 1;
      this.scrubber.value = place < 0 ? this.scrubber.max : place;
    }
    if (!this.tool && state.tools?.length) {
      this.tool = state.tools[0];
      const choose = (tool) => create("button", { textContent: tool, onclick: () => ((this.tool = tool), this.draw()) });
      this.find(".gw-tools").prepend("Mouse", ...(this.choices = state.tools.map(choose)));
    }
    if (this.send && ("tally" in news || ticket !== state.ticket)) this.showSeeds();
    this.draw();
    this.element.dispatchEvent(new CustomEvent("gw-shown", { bubbles: true, detail: state }));
  }

  // A bar for each seed, as tall as its figure is bad. One that failed has none, and stands last.
  showSeeds() {
    const { seeds = [], gaps = [], is_gap } = this.tally || {};
    const finite = gaps.filter((gap) => gap !== null);
    const [low, high] = [is_gap ? 0 : Math.min(...finite), Math.max(...finite)];
    const order = seeds.map((seed, i) => [seed, gaps[i] ?? Infinity]).sort((one, other) => one[1] - other[1]);
    this.find(".gw-seeds").replaceChildren(...order.map(([seed, gap]) => create("button", {
      title: `Show the run of seed ${seed}`,
      className: gap === Infinity ? "gw-failed" : is_gap && gap <= 0 ? "gw-hit" : "gw-miss",
      ariaPressed: seed === this.state.seed,
      style: `--height: ${20 + 80 * Math.min(1, (gap - low) / (high - low) || 0)}%`,
      onclick: () => this.send({ seed }),
    })), seeds.length ? "Best seed to worst. Click one to see its run." : "");
  }

  get frame() {
    return this.picture?.frames[this.scrubber.value];
  }

  draw() {
    const { state, picture, tally, pinned, frame, find } = this;
    const write = (selector, text) => (find(selector).textContent = text || "");
    this.element.classList.toggle("gw-stale", Boolean(state.is_stale));
    write(".gw-doing", state.doing);
    write(".gw-status b", frame?.words[0]);
    write(".gw-status div", frame?.words[1]);
    write(".gw-tally b", tally?.words);
    write(".gw-tally i", tally?.words && state.reported);
    write(".gw-pinned", pinned && `${pinned.words} ${tally?.versus ?? ""}`);
    write("output", frame && `${frame.number}`);
    this.scrubber.setAttribute("aria-valuetext", frame?.number ?? "");
    find(".gw-stop").disabled = !state.is_busy;
    find(".gw-undo").disabled = !state.can_undo;
    find(".gw-more").hidden = state.is_busy || !state.has_more;
    find(".gw-play").disabled = find(".gw-walk").disabled = this.scrubber.disabled = !state.is_done || !frame;
    find(".gw-walk").hidden = picture?.drying == null;
    find(".gw-tools").hidden = !this.tool;
    find(".gw-map").classList.toggle("gw-editable", Boolean(this.tool));
    for (const button of this.choices ?? []) button.ariaPressed = button.textContent === this.tool;
    const chart = cleared(find(".gw-chart"), CHART_WIDTH);
    if (frame) drawChart(chart, this, frame.number);
    if (this.map) this.drawMap(cleared(find(".gw-map"), WIDTH), state.is_stale ? 0.25 : 1);
  }

  drawMap(pen, alpha) {
    const { map, picture, frame } = this;
    const [[left, right], [top, bottom]] = map.box;
    const matrix = new DOMMatrix(map.matrix);
    const side = Math.abs(matrix.a);
    const thickness = Object.keys(map.paints).length ? Math.min(1, Math.max(0.4, side / 7)) : 1; // Thin where cells are small.
    pen.drawImage(map.images[0], 0, 0);
    if (frame?.decoded) {
      const { width, height } = frame.decoded;
      const wide = Math.min(right - left, picture.square ? ((bottom - top) * width) / height : Infinity);
      Object.assign(pen, { imageSmoothingEnabled: false, globalAlpha: alpha });
      pen.drawImage(frame.decoded, (left + right - wide) / 2, top, wide, bottom - top);
      Object.assign(pen, { imageSmoothingEnabled: true, globalAlpha: 1 });
    }
    if (this.step != null && frame) drawTrail(pen, pairs(frame.best), this.step, picture.drying, thickness);
    else if (frame) {
      const lines = { ...frame, pinned: this.pinned?.frames[0].best };
      for (const [role, style] of Object.entries(STYLES)) {
        trace(pen, pairs(lines[role] ?? []), { ...style, alpha: (style.alpha ?? 1) * alpha }, thickness, role === "population");
      }
    }
    for (const { points, tool } of this.strokes) {
      if (!map.paints[tool]) trace(pen, points, STYLES.pinned, 0.5);
      for (const point of map.paints[tool] ? points : []) {
        const cell = matrix.inverse().transformPoint(new DOMPoint(...point));
        const { x, y } = matrix.transformPoint({ x: Math.round(cell.x), y: Math.round(cell.y) });
        pen.fillStyle = map.paints[tool];
        if (left < x && x < right && top < y && y < bottom) pen.fillRect(x - side / 2, y - side / 2, side, side);
      }
    }
    pen.drawImage(map.images[1], 0, 0);
  }

  // Stop the timer, and leave the walk at this step.
  halt(step) {
    clearInterval(this.timer);
    Object.assign(this, { timer: null, step });
    this.find(".gw-play").textContent = "Play";
  }

  // Call `advance` on a timer until it returns false.
  repeat(advance, milliseconds) {
    this.timer = setInterval(() => (advance() || this.halt(null), this.draw()), milliseconds);
    this.find(".gw-play").textContent = "Pause";
    this.draw();
  }

  play() {
    const { scrubber, picture } = this;
    if (this.timer) return this.halt(this.step);
    if (this.step != null) return this.walk(this.step);
    if (picture.numbers.length > 1 && picture.frames.length === 1) { // The earlier generations are on their way.
      return this.repeat(() => this.picture === picture || (this.halt(null), this.play(), true), 20);
    }
    if (scrubber.value === scrubber.max) scrubber.value = 0;
    this.repeat(() => ++scrubber.value < +scrubber.max, Math.min(250, PLAY_MS / picture.frames.length));
  }

  walk(from = 0) {
    const steps = this.frame.best.length / 4;
    const stride = Math.ceil(steps / (PLAY_MS / 10));
    this.halt(from);
    this.repeat(() => (this.step += stride) < steps, Math.min(120, (PLAY_MS * stride) / steps));
  }

  takeMouse(canvas) {
    let stroke, pixel;
    const extend = (event) => {
      if (!stroke) return;
      const box = canvas.getBoundingClientRect();
      const to = [event.clientX - box.left, event.clientY - box.top].map((each) => (each * WIDTH) / box.width);
      const from = pixel ?? to;
      const parts = Math.ceil(2 * Math.hypot(to[0] - from[0], to[1] - from[1])) || 1;
      for (let part = 1; part <= parts; part++) { // No gaps, however fast the mouse moves.
        const point = from.map((each, axis) => each + ((to[axis] - each) * part) / parts);
        stroke.points.push(point);
        stroke.isOnMap ||= point.every((each, axis) => this.map.box[axis][0] - REACH < each && each < this.map.box[axis][1] + REACH);
      }
      pixel = to;
      this.draw();
    };
    const end = (isKept) => {
      if (stroke && isKept) this.send({ stroke: stroke.points, tool: stroke.tool, id: stroke.id });
      else if (stroke) this.strokes.pop();
      stroke = pixel = null;
      this.draw();
    };
    canvas.onpointerdown = (event) => {
      if (event.button !== 0 || !this.tool || !this.map || stroke) return;
      canvas.setPointerCapture(event.pointerId);
      this.strokes.push((stroke = { points: [], tool: this.tool, id: Math.random().toString(36) }));
      extend(event);
    };
    canvas.onpointermove = extend;
    canvas.onpointerup = () => end(stroke?.isOnMap);
    canvas.onpointercancel = () => end(false);
  }
}

// A kernel that is running a cell reads no widget's messages, even on a subshell. But a subshell will run code.
async function stopPastCells(kernel, comm) {
  if (!kernel?.supportsSubshells) return;
  const { subshell_id } = (await kernel.requestCreateSubshell({}).done).content;
  const message = JSON.stringify({ content: { data: { method: "custom", content: { stop: 1 } } }, buffers: [] });
  const code = `__import__("comm").get_comm_manager().get_comm("${comm}").handle_msg(${message})`;
  const usual = kernel.subshellId;
  kernel.subshellId = subshell_id;
  const request = kernel.requestExecute({ code, silent: true, store_history: false });
  kernel.subshellId = usual;
  await request.done;
  kernel.requestDeleteSubshell({ subshell_id });
}

export default {
  render({ model, el }) {
    const viewer = new Viewer(el, (message) => {
      const { ticket, comm } = viewer.state;
      const isUnheard = () => viewer.state.is_busy && viewer.state.ticket === ticket;
      model.send(message);
      if (message.stop) setTimeout(() => isUnheard() && stopPastCells(model.widget_manager?.kernel, comm), 700);
    });
    const texts = {};
    const show = () => {
      const changed = ["map", "picture", "tally", "pinned", "state"].filter((name) => texts[name] !== model.get(name));
      const news = Object.fromEntries(changed.map((name) => [name, JSON.parse((texts[name] = model.get(name)))]));
      if (changed.length) viewer.show({ ...news, ...(news.state === null && { state: {} }) });
    };
    model.on("change", show);
    show();
    return () => viewer.halt(null);
  },
};

// In a report: range inputs that choose among a lab's recorded runs.
document.querySelectorAll(".gw-recorded:not(:has(.gw-view))").forEach(async (element) => {
  const bytes = Uint8Array.from(atob(element.dataset.runs), (letter) => letter.charCodeAt(0));
  const unzipped = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { sliders, maps, runs, reported } = await new Response(unzipped).json();
  element.querySelector(".gw-still").remove();
  const controls = element.appendChild(create("div", { className: "gw-player" }));
  const viewer = new Viewer(element.appendChild(create("div")));
  const inputs = sliders.map(([label, values, first]) => {
    const input = create("input", { type: "range", min: 0, max: values.length - 1, value: first, ariaLabel: label, oninput: choose });
    controls.appendChild(create("label", { textContent: `${label} ` })).append(input, create("output"));
    return input;
  });
  function choose(event) {
    const key = () => inputs.map((input) => input.value).join();
    if (!runs[key()]) inputs.forEach((input, i) => input === event.target || (input.value = sliders[i][2])); // A slow world's move one at a time.
    inputs.forEach((input, i) => (input.ariaValueText = input.nextSibling.textContent = sliders[i][1][input.value]));
    const [place, picture, tally, doing] = runs[key()] ?? [0, null, null, "The recipe cannot take this value."];
    viewer.show({ map: maps[place], picture, tally, state: { ticket: key(), is_done: true, doing, reported } });
  }
  choose();
});
