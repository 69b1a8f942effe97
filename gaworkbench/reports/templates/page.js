// Pause and step for each animation. Its frames are [picture, milliseconds] pairs.
for (const element of document.querySelectorAll(".gw-animation")) {
  const frames = JSON.parse(element.dataset.frames);
  const [picture, scrubber] = ["img", "input"].map((name) => element.querySelector(name));
  const [play, back, step] = element.querySelectorAll("button");
  let timer;
  function show(place, isPlaying) {
    clearTimeout(timer);
    scrubber.value = (place + frames.length) % frames.length;
    picture.src = `data:image/png;base64,${frames[scrubber.value][0]}`;
    play.textContent = isPlaying ? "Pause" : "Play";
    timer = isPlaying && setTimeout(() => show(scrubber.valueAsNumber + 1, true), frames[scrubber.value][1]);
  }
  play.onclick = () => show(scrubber.valueAsNumber, !timer);
  back.onclick = () => show(scrubber.valueAsNumber - 1, false);
  step.onclick = () => show(scrubber.valueAsNumber + 1, false);
  scrubber.oninput = () => show(scrubber.valueAsNumber, false);
  show(0, !matchMedia("(prefers-reduced-motion)").matches);
}

// A figure fits the width. Where that shrinks it, a tap shows it at its own size.
for (const figure of document.querySelectorAll(".gw-figure")) {
  const picture = figure.querySelector("img");
  figure.onclick = () => figure.classList.toggle("gw-enlarged");
  const ownWidth = () => picture.getAttribute("width") ?? picture.naturalWidth;
  const measure = () => figure.classList.toggle("gw-shrunk", figure.clientWidth < 0.9 * ownWidth());
  new ResizeObserver(measure).observe(picture);
}

// A table that is wider than the page says so.
for (const table of document.querySelectorAll("main table")) {
  const [sign, frame] = [document.createElement("p"), document.createElement("div")];
  Object.assign(sign, { className: "gw-sign", textContent: "This table scrolls sideways →" });
  frame.className = "gw-table";
  table.replaceWith(sign, frame);
  frame.append(table);
  new ResizeObserver(() => (sign.hidden = frame.scrollWidth <= frame.clientWidth)).observe(frame);
}

for (const heading of document.querySelectorAll("main h2[id]")) {
  const link = Object.assign(document.createElement("a"), { href: `#${heading.id}`, textContent: heading.textContent });
  document.querySelector("#gw-contents").appendChild(document.createElement("li")).append(link);
}
