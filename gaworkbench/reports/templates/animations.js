// Pause and step for each animation. Its frames are [picture, milliseconds] pairs.
for (const element of document.querySelectorAll(".gw-animation")) {
  const frames = JSON.parse(element.dataset.frames);
  const [picture, scrubber] = ["img", "input"].map((name) => element.querySelector(name));
  const [play, back, step] = element.querySelectorAll("button");
  let timer;
  function show(place, isPlaying) {
    clearTimeout(timer);
    scrubber.value = (place + frames.length) % frames.length;
    picture.src = frames[scrubber.value][0];
    play.textContent = isPlaying ? "Pause" : "Play";
    timer = isPlaying && setTimeout(() => show(scrubber.valueAsNumber + 1, true), frames[scrubber.value][1]);
  }
  play.onclick = () => show(scrubber.valueAsNumber, !timer);
  back.onclick = () => show(scrubber.valueAsNumber - 1, false);
  step.onclick = () => show(scrubber.valueAsNumber + 1, false);
  scrubber.oninput = () => show(scrubber.valueAsNumber, false);
  show(0, !matchMedia("(prefers-reduced-motion)").matches);
}
