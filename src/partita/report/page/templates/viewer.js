// What the page shows at the moment: the part in view, the filters, and the selected event.

const byId = (id) => document.getElementById(id);
const SCALE = { easy: 0.85, leastEasy: 0.35, mostFitted: 3, most: 8 };

class Viewer {
  hidden = new Set();
  axis = "steps";
  selected = null;
  showsPast = true;
  follows = false;
  left = 0;
  scale = 1;

  // A live run is loaded again and again, and keeps its place and its selection.
  load(scene) {
    const [before, anchor] = [this.run, this.run && this.#anchor()];
    this.run = new Run(scene);
    const moved = (event) => (event && this.run.events[before.first + event.row - scene.first]) || null;
    this.selected = moved(this.selected);
    this.#arrange(anchor && { ...anchor, event: moved(anchor.event) });
    this.#inspect();
  }

  get width() { return byId("diagram").clientWidth; }
  get room() { return this.width - gutterOf(this.run); }
  get fitted() { return Math.min(this.room / this.layout.width, SCALE.mostFitted); }

  get view() {
    const past = this.showsPast && this.selected?.lane >= 0 ? this.past : null;
    return { left: this.left, scale: this.scale, width: this.width, selected: this.selected, past };
  }

  // A short run is shown whole. A long one opens at its violation, or whole if it has faults.
  open() {
    const { run } = this;
    const whole = this.fitted >= SCALE.leastEasy || (run.bands.length && !run.violation);
    this.scale = whole ? this.fitted : SCALE.easy;
    if (run.violation) this.#bring(run.focus, 0.8);
    this.draw();
  }

  fit() {
    this.scale = this.fitted;
    this.draw();
  }

  // Around a pixel of the diagram, or else around the selected event or the middle.
  zoom(factor, px) {
    const selectedAt = this.selected ? (this.layout.at(this.selected.row) - this.left) * this.scale : -1;
    const usual = selectedAt >= 0 && selectedAt <= this.room ? selectedAt : this.room / 2;
    const offset = px === undefined ? usual : px - gutterOf(this.run);
    const x = this.left + offset / this.scale;
    const most = SCALE.most * (this.axis === "time" ? 1e5 : 1);
    this.scale = Math.max(this.fitted, Math.min(this.scale * factor, most));
    this.left = x - offset / this.scale;
    this.drawSoon();
  }

  pan(px) {
    this.left += px / this.scale;
    this.follows = false;
    this.drawSoon();
  }

  centreOn(share) {
    this.pan((share * this.layout.width - this.left) * this.scale - this.room / 2);
  }

  rearrange(change) {
    const [anchor, wasWhole] = [this.#anchor(), this.scale <= this.fitted];
    change();
    this.#arrange(anchor);
    if (wasWhole) this.scale = this.fitted;
    this.#inspect();
    this.draw();
  }

  select(row) {
    this.selected = this.run.events[row] ?? null;
    if (this.selected) {
      this.follows = false;
      if (this.dense) this.scale = SCALE.easy;
      const offset = (this.layout.at(row) - this.left) * this.scale;
      if (this.dense || offset < 20 || offset > this.room - 20) this.#bring(row, 0.5);
    }
    this.#inspect();
    this.draw();
    const [pane, y] = [byId("diagram"), document.querySelector(".selected")?.cy.baseVal.value];
    if (y < pane.scrollTop + 20 || y > pane.scrollTop + pane.clientHeight - 20) pane.scrollTop = y - pane.clientHeight / 2;
  }

  // With nothing selected, it starts from the edge of the view.
  step(direction) {
    const { dots, x } = this.layout;
    const row = this.selected?.row;
    let at;
    if (this.selected) at = direction > 0 ? firstIndex(dots, (dot) => dot.row > row) : firstIndex(dots, (dot) => dot.row >= row) - 1;
    else at = direction > 0 ? firstIndex(dots, (dot) => x[dot.row] >= this.left) : firstIndex(dots, (dot) => x[dot.row] > this.left + this.room / this.scale) - 1;
    if (dots[at]) this.select(dots[at].row);
    return Boolean(dots[at]);
  }

  drawSoon() {
    this.pending ??= requestAnimationFrame(() => this.draw());
  }

  draw() {
    cancelAnimationFrame(this.pending);
    this.pending = null;
    const { run, layout } = this;
    const last = layout.width - this.room / this.scale;
    this.left = Math.max(0, this.follows ? last : Math.min(this.left, last));
    const { svg, height, dense } = drawDiagram(run, layout, this.view);
    this.dense = dense;
    byId("diagram").innerHTML = picture(this.width, height, svg, { role: "img", "aria-label": "Space-time diagram" });
    this.#drawOverview();
    byId("follow")?.setAttribute("aria-pressed", this.follows);
  }

  #anchor() {
    const { dots, x } = this.layout;
    const event = this.selected ?? dots[firstIndex(dots, (dot) => x[dot.row] >= this.left + this.room / this.scale / 2)] ?? dots.at(-1);
    return event && { event, offset: this.layout.at(event.row) - this.left };
  }

  #arrange(anchor) {
    this.layout = layOut(this.run, this.hidden, this.axis);
    this.overview = null;
    if (anchor?.event) this.left = this.layout.at(anchor.event.row) - anchor.offset;
  }

  #bring(row, share) {
    this.left = this.layout.at(row) - (this.room * share) / this.scale;
  }

  #inspect() {
    const { run, layout, selected } = this;
    const row = selected?.row ?? run.violation?.row ?? run.events.length - 1;
    this.past = selected && run.pastOf(selected);
    byId("map").innerHTML = drawTopology(run, layout, row);
    const faults = run.bandsAt(row).filter((band) => band.lane < 0).map((band) => ` · ${band.text}`);
    byId("moment").textContent = run.events[row] ? `At ${clockText(run.events[row].time)}${faults.join("")}` : "";
    const hint = "Click an event for its fields, its log lines, the node's state and its causal past. ← and → step through the run.";
    byId("inspector").replaceChildren(...(selected ? inspect(run, layout, selected) : [remark(hint)]));
  }

  #drawOverview() {
    const { run, layout, width } = this;
    const px = (x) => (x / layout.width) * width;
    if (this.overview?.width !== width) {
      const counts = new Float64Array(Math.ceil(width / 3) + 1);
      for (const dot of layout.dots) counts[Math.floor(px(layout.x[dot.row]) / 3)]++;
      const most = Math.max(1, ...counts);
      const bars = [...counts].map((count, bin) => (count ? `M${bin * 3} 28v${-(2 + (22 * count) / most).toFixed(1)}` : ""));
      const band = ({ from, to, kind }) =>
        box(px(layout.at(from)), 0, px(layout.at(to) - layout.at(from)) + 1, 28, kind === "crash" ? FAINT : AMBER, { "fill-opacity": 0.18 });
      const mark = run.violation ? box(px(layout.at(run.violation.row)) - 1, 0, 3, 28, RED) : "";
      this.overview = { width, svg: run.bands.map(band).join("") + tag("path", { d: bars.join(""), stroke: RULE, "stroke-width": 2 }) + mark };
    }
    const shown = Math.max(3, Math.min(width - 2, px(this.room / this.scale)));
    const frame = box(Math.min(px(this.left) + 1, width - shown - 1), 1, shown, 26, run.colours[0], { "fill-opacity": 0.08, stroke: run.colours[0], rx: 2 });
    byId("overview").innerHTML = picture(width, 28, this.overview.svg + frame, { "aria-hidden": "true" });
  }
}
