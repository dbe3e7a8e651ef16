// Which part of a drawing is in sight, and how a mouse or fingers move it. Boxes are [left, top, width, height].

class Camera {
  // Where the drawing's origin is in the canvas, in pixels.
  x = 0;
  y = 0;
  scale = 1;

  constructor(canvas, onMove) {
    Object.assign(this, { canvas, onMove });
    this.followPointers();
    this.followWheel();
  }

  get size() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  get fitting() {
    const [width, height] = this.size, { bounds } = this.drawing;
    return Math.min(width / bounds[2], height / bounds[3], 1.2);
  }

  set(x, y, scale = this.scale) {
    Object.assign(this, { x, y, scale });
    this.drawing.group.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
    this.canvas.classList.toggle("far", scale < 0.28);
    this.onMove();
  }

  centre([left, top, width, height], scale) {
    this.set(this.size[0] / 2 - (left + width / 2) * scale, this.size[1] / 2 - (top + height / 2) * scale, scale);
  }

  fit() {
    this.centre(this.drawing.bounds, this.fitting);
  }

  // Shows the whole if that can be read. Otherwise it shows the part around this box, at a size that can.
  open(box) {
    if (!box || this.fitting >= READABLE) return this.fit();
    this.centre(box, READABLE);
    const { bounds } = this.drawing;
    const [x, y] = [this.x, this.y].map((at, axis) => {
      const first = -bounds[axis] * READABLE, spare = this.size[axis] - bounds[axis + 2] * READABLE;
      return first + (spare > 0 ? spare / 2 : Math.min(Math.max(at - first, spare), 0));
    });
    this.set(x, y);
  }

  shows(box) {
    return [this.x, this.y].every((at, axis) => at + box[axis] * this.scale >= 0 && at + (box[axis] + box[axis + 2]) * this.scale <= this.size[axis]);
  }

  reveal(box) {
    if (this.scale < READABLE || (this.fitting >= READABLE && this.scale <= 1.2 && !this.shows(this.drawing.bounds))) this.open(box);
    else if (!this.shows(box)) this.centre(box, this.scale);
  }

  // The point of the canvas at `x` and `y` stays where it is.
  zoom(factor, [x, y] = this.size.map((it) => it / 2)) {
    const scale = Math.min(Math.max(this.scale * factor, this.fitting / 2), 3), growth = scale / this.scale;
    this.set(x - (x - this.x) * growth, y - (y - this.y) * growth, scale);
  }

  pointOf(event) {
    const frame = this.canvas.getBoundingClientRect();
    return [event.clientX - frame.left, event.clientY - frame.top];
  }

  followPointers() {
    const { canvas } = this, points = new Map();
    let travelled = 0;
    const grip = () => {
      const [a, b = a] = points.values();
      return { x: (a[0] + b[0]) / 2, y: (a[1] + b[1]) / 2, width: Math.hypot(a[0] - b[0], a[1] - b[1]) || 1 };
    };
    canvas.addEventListener("pointerdown", (event) => {
      travelled = 0;
      if (!event.button) points.set(event.pointerId, this.pointOf(event));
    });
    addEventListener("pointermove", (event) => {
      if (!points.has(event.pointerId)) return;
      const before = grip();
      points.set(event.pointerId, this.pointOf(event));
      const { x, y, width } = grip();
      travelled += Math.hypot(x - before.x, y - before.y);
      this.set(this.x + x - before.x, this.y + y - before.y);
      if (points.size > 1) this.zoom(width / before.width, [x, y]);
    });
    for (const name of ["pointerup", "pointercancel"]) addEventListener(name, (event) => points.delete(event.pointerId));
    // One finger may scroll the page, but two belong to the graph.
    canvas.addEventListener("touchmove", (event) => event.touches.length > 1 && event.preventDefault(), { passive: false });
    canvas.addEventListener("dragstart", (event) => event.preventDefault());
    // The end of a drag is no click.
    canvas.addEventListener("click", (event) => {
      if (travelled <= 6 || !event.detail) return;
      event.preventDefault();
      event.stopPropagation();
    }, { capture: true });
  }

  followWheel() {
    this.canvas.addEventListener("wheel", (event) => {
      // On a page that scrolls, the wheel belongs to the page unless Ctrl is held.
      if (document.documentElement.scrollHeight > innerHeight && !event.ctrlKey) return;
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 400), this.pointOf(event));
    }, { passive: false });
  }
}
