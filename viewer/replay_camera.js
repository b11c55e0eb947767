// A replay whose view can be moved, by a mouse, fingers, keys or buttons. A subclass also gives
// wholeViewport, scaleRange and tap, and draws what `viewportSettle` leaves in `viewport`.

const TAP_PX = 3; // a pointer that moves no further has not dragged
const KEY_MOVES = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const KEY_ZOOMS = { "+": 2, "=": 2, "-": 0.5 };

class CameraReplay extends Replay {
  constructor(description, whole, plots) {
    super(description, [["map", whole], ["free", "As moved"]], plots);
    this.canvas.classList.add("map");
    this.canvas.tabIndex = 0;
    this.view.options[1].hidden = true;
    this.view.after(...[["+", "Zoom in", 2], ["\u2212", "Zoom out", 0.5]].map(([text, name, factor]) => {
      const button = element("button.zoom", text);
      button.setAttribute("aria-label", name);
      button.addEventListener("click", () => this.zoom(factor, 0, 0));
      return button;
    }));
    this.pointersFollow();
    this.canvas.addEventListener("keydown", (event) => this.keyTake(event));
    this.canvas.addEventListener("wheel", (event) => this.wheelTake(event), { passive: false });
  }

  // Each finger of a pinch moves the view by its share, and the point between them stays put.
  pointersFollow() {
    const { canvas } = this;
    const held = new Map();
    let draggedPx = 0;
    canvas.addEventListener("pointerdown", ({ pointerId, offsetX, offsetY, isPrimary, isTrusted }) => {
      if (isPrimary) held.clear();
      draggedPx = held.size ? Infinity : 0;
      held.set(pointerId, [offsetX, offsetY]);
      if (isTrusted) canvas.setPointerCapture(pointerId);
    });
    canvas.addEventListener("pointermove", ({ pointerId, offsetX: x, offsetY: y, buttons }) => {
      if (!buttons || !held.has(pointerId)) return;
      const [wasX, wasY] = held.get(pointerId);
      const other = [...held].find(([id]) => id !== pointerId);
      draggedPx = Math.max(draggedPx, Math.hypot(x - wasX, y - wasY));
      if (draggedPx <= TAP_PX) return;
      held.set(pointerId, [x, y]);
      if (!other) {
        this.pan(x - wasX, y - wasY);
        return;
      }
      const [otherX, otherY] = other[1];
      const factor = Math.hypot(x - otherX, y - otherY) / Math.hypot(wasX - otherX, wasY - otherY);
      this.pan((x - wasX) / 2, (y - wasY) / 2);
      if (Number.isFinite(factor)) this.zoomAt(factor, (x + otherX) / 2, (y + otherY) / 2);
    });
    for (const type of ["pointerup", "pointercancel"])
      canvas.addEventListener(type, ({ pointerId }) => held.delete(pointerId));
    canvas.addEventListener("click", (event) => draggedPx <= TAP_PX && this.tap(event));
  }

  keyTake(event) {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (KEY_MOVES[key]) this.pan(...KEY_MOVES[key].map((sign) => sign * this.canvas.clientHeight / 6));
    else if (KEY_ZOOMS[key]) this.zoom(KEY_ZOOMS[key], 0, 0);
    else if (key === "0" || key === "Home") this.look("map", this.camera);
    else return;
    event.preventDefault();
  }

  // Otherwise it scrolls the page. A pinch on a touchpad comes as the wheel with Ctrl.
  wheelZooms({ ctrlKey }) {
    return ctrlKey;
  }

  wheelTake(event) {
    if (!this.wheelZooms(event)) return;
    event.preventDefault();
    this.zoomAt(2 ** clamp(-event.deltaY / 100, -0.5, 0.5), event.offsetX, event.offsetY);
  }

  viewportSettle() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    this.viewport = this.view.value === "map" || !this.camera ? this.wholeViewport()
      : { ...this.camera, width, height };
  }

  look(view, camera) {
    this.view.value = view;
    this.camera = camera;
    this.draw();
  }

  pan(rightPx, downPx) {
    const { x, y, scale } = this.viewport;
    this.look("free", { x: x - rightPx / scale, y: y + downPx / scale, scale });
  }

  zoomAt(factor, offsetX, offsetY) {
    this.zoom(factor, offsetX - this.canvas.clientWidth / 2, this.canvas.clientHeight / 2 - offsetY);
  }

  // The point so many pixels right of the centre and above it stays where it is.
  zoom(factor, rightPx, upPx) {
    const { x, y, scale: was } = this.viewport;
    const [leastScale, mostScale] = this.scaleRange();
    const scale = clamp(was * factor, leastScale, Math.max(mostScale, was));
    const shift = 1 / was - 1 / scale;
    this.look(this.view.value === "map" ? "free" : this.view.value,
      { x: x + rightPx * shift, y: y + upPx * shift, scale });
  }
}
