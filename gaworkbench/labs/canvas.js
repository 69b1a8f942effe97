// The browser's half of Canvas: show the picture, trace a stroke while the button is down, then send it.
function render({ model, el }) {
  el.classList.add("gw-canvas");
  el.innerHTML = '<img alt="The map and the convergence plot" draggable="false"><svg><polyline/></svg>';
  const [image, trail] = [el.querySelector("img"), el.querySelector("polyline")];
  let stroke = null;

  function show() {
    const png = model.get("png");
    if (!png?.byteLength) return;
    URL.revokeObjectURL(image.src);
    image.src = URL.createObjectURL(new Blob([png], { type: "image/png" }));
  }

  function extend(event) {
    if (!stroke) return;
    const box = image.getBoundingClientRect();
    stroke.push([event.clientX - box.left, event.clientY - box.top]);
    trail.setAttribute("points", stroke.join(" "));
  }

  function drop() {
    stroke = null;
    trail.setAttribute("points", "");
  }

  image.onpointerdown = (event) => {
    if (event.button !== 0 || !model.get("editable")) return;
    image.setPointerCapture(event.pointerId);
    stroke = [];
    extend(event);
  };
  image.onpointermove = extend;
  image.onpointercancel = drop;
  image.onpointerup = () => {
    if (!stroke) return;
    const scale = image.naturalWidth / image.getBoundingClientRect().width;
    model.send({ stroke: stroke.map(([x, y]) => [x * scale, y * scale]) });
    drop();
  };

  image.classList.toggle("gw-editable", model.get("editable"));
  model.on("change:frame", show);
  show();
  return () => URL.revokeObjectURL(image.src);
}

export default { render };
