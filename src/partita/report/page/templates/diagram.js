// The space-time diagram. Only what is in view is drawn, so a long run costs no more than a short one.

const MOST_DOTS = 2500, MOST_ARROWS = 2500, MOST_FILE_DOTS = 5000;
const DIMMED = 0.28;

// `view` may also hold the `selected` event, and its `past` from Run.pastOf.
function drawDiagram(run, layout, view) {
  const frame = new Frame(run, layout, view);
  const dots = frame.visible(layout.dots);
  const dense = dots.length > (view.mostDots ?? MOST_DOTS);
  const [violation, cuts] = [drawViolation(frame), drawCuts(frame)];
  let svg = drawAxis(frame, dots) + drawPast(frame) + drawLanes(frame) + drawBands(frame) + drawPhases(frame) + violation;
  let hint = "";
  if (dense) {
    svg += drawActivity(frame, dots) + dots.filter((dot) => dot.marked).map((dot) => drawDot(frame, dot)).join("");
    hint = `${dots.length.toLocaleString("en")} events in view. The bars show each node's activity.`;
  } else {
    let arrows = arrowsInView(frame);
    if (arrows.length > (view.mostDots ?? MOST_ARROWS)) {
      hint = `${arrows.length.toLocaleString("en")} messages in view, too many to draw. Hide some types, or select an event.`;
      arrows = arrows.filter((arrow) => isProminent(frame, arrow));
    }
    const onLanes = dots.filter((dot) => dot.lane >= 0);
    labelDots(frame, onLanes);
    svg += drawWaits(frame);
    labelArrows(frame, arrows);
    const crossing = new Set(run.cuts.flatMap((cut) => cut.crossing));
    svg += arrows.map((arrow) => drawArrow(frame, arrow, crossing.has(arrow.send?.row))).join("");
    svg += onLanes.map((dot) => drawDot(frame, dot)).join("");
  }
  if (view.selected) {
    const x = frame.x(view.selected.row);
    svg = line(x, frame.head, x, frame.height, INK, { "stroke-opacity": 0.35 }) + svg;
  }
  svg += cuts + frame.labels.svg + drawNames(frame);
  if (hint) svg += words(frame.gutter, frame.height - 6, hint, FAINT, { class: "hint" });
  return { svg, height: frame.height, dense };
}

function isLit(frame, event) {
  const { selected, past } = frame;
  if (!selected || event === selected) return true;
  return past ? event.kind !== "drop" && event.row <= past[event.lane] : event.row <= selected.row;
}

function isSelected(frame, event) {
  return Boolean(event && frame.selected) && frame.layout.lead[event.row] === frame.layout.lead[frame.selected.row];
}

function isProminent(frame, { send, end }) {
  return send?.marked || end?.marked || isSelected(frame, send) || isSelected(frame, end);
}

function drawPast(frame) {
  const glow = (row, lane) => {
    const stretch = row >= 0 && frame.stretch(-1, row);
    return stretch ? box(stretch[0], frame.y(lane) - 7, stretch[1] - stretch[0] + 7, 14, GLOW, { class: "past", rx: 7 }) : "";
  };
  return (frame.past ?? []).map(glow).join("");
}

function drawActivity(frame, dots) {
  const bins = frame.run.nodes.map(() => new Map());
  let most = 1;
  for (const { lane, row } of dots) {
    const bin = Math.floor(frame.x(row) / 4);
    if (lane < 0) continue;
    const count = (bins[lane].get(bin) ?? 0) + 1;
    bins[lane].set(bin, count);
    most = Math.max(most, count);
  }
  const bars = (counts, lane) =>
    [...counts].map(([bin, count]) => `M${bin * 4} ${frame.y(lane)}v${-(1 + (count / most) * frame.gap * 0.45).toFixed(1)}`).join("");
  return tag("path", { d: bins.map(bars).join(""), stroke: frame.run.colours[0], "stroke-width": 3 });
}

// An arc over the lane, from where something began to wait to where it stopped.
function drawWaits(frame) {
  const draw = ([from, to, text]) => {
    const [event, x1, x2] = [frame.run.events[to], frame.x(from), frame.x(to)];
    if (x2 < frame.gutter || x1 > frame.width || event.lane < 0 || frame.layout.lead[to] < 0) return "";
    const [y, rise] = [frame.y(event.lane), Math.min(frame.gap * 0.45, 10 + (x2 - x1) / 5, 44)];
    const spots = [0.5, 0.3, 0.7].map((share) => [x1 + (x2 - x1) * share, y - rise * 4 * share * (1 - share)]);
    if (!frame.far) frame.labels.place(frame.run.texts[text], spots, VIOLET, {}, dotLook(frame, event));
    const d = `M${Math.round(x1)} ${y}Q${Math.round((x1 + x2) / 2)} ${Math.round(y - 2 * rise)} ${Math.round(x2)} ${y}`;
    return tag("path", { class: "wait", d, fill: "none", stroke: VIOLET, "stroke-width": 2, "stroke-dasharray": "2 3", ...dotLook(frame, event) });
  };
  return frame.run.waits.map(draw).join("");
}

// Each with its two ends in pixels. One that is lost or still under way stops short.
function arrowsInView(frame) {
  const { layout, left, right } = frame;
  const found = [];
  for (const arrow of layout.arrows) {
    const { send, end, source, target } = arrow;
    const from = send ? layout.at(send.row) : layout.at(end.row) - GAP.flight;
    const to = end ? layout.at(end.row) : from + GAP.flight;
    if (from > right || to < left) continue;
    const y2 = end?.kind === "deliver" ? frame.y(target) : stopY(frame, source, target, (end ?? send).row);
    found.push({ ...arrow, x1: frame.px(from), y1: frame.y(source), x2: frame.px(to), y2 });
  }
  return found;
}

// Where a message that did not arrive ends: at the partition in its way, or short of its receiver.
function stopY(frame, source, target, row) {
  const [way, bands] = [Math.sign(target - source), frame.run.bandsAt(row).filter((band) => band.groups.length)];
  if (!isCut(bands, source, target)) return frame.y(target) - way * frame.gap * 0.3;
  let lane = source;
  while (!isCut(bands, source, lane + way)) lane += way;
  return frame.border(Math.max(lane, lane + way));
}

function arrowLook(frame, arrow) {
  const { send, end } = arrow;
  const lit = isSelected(frame, send) || isLit(frame, frame.past ? (end ?? send) : (send ?? end));
  return { "data-row": (end ?? send).row, opacity: lit ? null : DIMMED };
}

function isForged({ about }) {
  return about.label.startsWith(`forged ${about.name}`);
}

function isError({ about }) {
  return about.label.startsWith(`${about.name.replace(/ reply$/, "")} fails: `);
}

// A reply has the colour of its request, and a thinner line.
function usualWidth(type) {
  return type.endsWith(" reply") ? 0.7 : 1.4;
}

function arrowInk(run, arrow) {
  return isError(arrow) ? AMBER : run.colour(arrow.about.name);
}

function drawArrow(frame, arrow, crossesCut) {
  const { x1, y1, x2, y2, end } = arrow;
  const colour = arrowInk(frame.run, arrow);
  const prominent = isProminent(frame, arrow);
  const width = prominent ? 2.6 : frame.far ? 0.8 : usualWidth(arrow.about.name);
  const look = { "stroke-width": width, ...(end?.kind === "deliver" ? {} : DASHED) };
  const bend = y1 === y2 ? [(x1 + x2) / 2, y1 - 34] : [x1, y1];
  let svg = crossesCut ? line(x1, y1, x2, y2, VIOLET, { class: "crossing", "stroke-width": 8, "stroke-opacity": 0.25 }) : "";
  if (isForged(arrow)) svg += line(x1, y1, x2, y2, MAGENTA, { class: "forged", "stroke-width": 6, "stroke-opacity": 0.3 });
  if (y1 === y2) svg += tag("path", { d: `M${x1} ${y1}Q${bend.join(" ")} ${x2} ${y2}`, fill: "none", stroke: colour, ...look });
  else svg += line(x1, y1, x2, y2, colour, look);
  if (end?.kind !== "drop") svg += arrowhead(...bend, x2, y2, colour, end ? 4 : 0, frame.far ? 6 : 9);
  return tag("g", { class: "arrow", "data-type": arrow.about.name, ...arrowLook(frame, arrow) }, svg);
}

function labelArrows(frame, arrows) {
  const labelled = new Set();
  const rank = (arrow) => (isProminent(frame, arrow) ? 0 : arrowLook(frame, arrow).opacity ? 2 : 1);
  const wanted = arrows.filter((arrow) => !frame.far || !rank(arrow)).sort((a, b) => rank(a) - rank(b));
  for (const arrow of frame.roomy ? wanted : wanted.filter((each) => !rank(each))) {
    const { x1, y1, x2, y2, about, send } = arrow;
    const broadcast = send ? frame.layout.lead[send.row] : -1;
    if (broadcast >= 0 && labelled.has(broadcast)) continue;
    const hops = Math.max(1, Math.abs(arrow.target - arrow.source));
    const shares = (frame.gap > 120 ? [0.27, 0.38, 0.5, 0.62, 0.74] : [0.5, 0.62, 0.38, 0.74, 0.27]).flatMap((share) => [0, 1, 2].slice(0, hops).map((hop) => (hop + share) / hops));
    const spots = shares.map((share) => [x1 + (x2 - x1) * share, y1 === y2 ? y1 - 26 : y1 + (y2 - y1) * share]);
    const colour = arrowInk(frame.run, arrow);
    const put = (text) => frame.labels.place(text, spots, colour, {}, arrowLook(frame, arrow));
    if (put(shortened(about.label, 44)) || put(about.name)) labelled.add(broadcast);
  }
}

function dotLook(frame, event) {
  return { "data-row": event.row, opacity: isLit(frame, event) || isSelected(frame, event) ? null : DIMMED + 0.1 };
}

function dotInk(run, event) {
  if (MESSAGE_KINDS.has(event.kind)) return run.colour(event.name);
  if (["failure", "waiting"].includes(event.kind)) return RED;
  if (["inject", "abort"].includes(event.kind)) return AMBER;
  return ["log", "write"].includes(event.kind) ? FAINT : INK;
}

function dotY(frame, event) {
  return event.kind === "drop" && event.peer >= 0 ? stopY(frame, event.peer, event.lane, event.row) : frame.y(event.lane);
}

function drawDot(frame, event) {
  const [x, y, ink] = [frame.x(event.row), dotY(frame, event), dotInk(frame.run, event)];
  const r = !frame.far ? 4 : MESSAGE_KINDS.has(event.kind) ? 2 : 2.5;
  let svg = disc(x, y, 9, "#fff", { "fill-opacity": 0 });
  if (event.kind === "drop" || event.kind === "failure") svg += cross(x, y, ink, r + 1);
  else if (event.kind === "deliver") svg += disc(x, y, r, "#fff", { stroke: ink, "stroke-width": 1.8 });
  else if (event.kind === "send") svg += disc(x, y, r, ink);
  else svg += box(x - r, y - r, 2 * r, 2 * r, event.kind === "return" ? "#fff" : ink, { stroke: ink, "stroke-width": 1.5 });
  if (event.marked) svg += disc(x, y, 10, "none", { class: "mark", stroke: RED, "stroke-width": 2.5 });
  if (isSelected(frame, event)) svg += disc(x, y, 13, "none", { class: "selected", stroke: INK, "stroke-width": 2 });
  const title = tag("title", {}, escaped(`${clockText(event.time)} ${shortened(frame.run.sentence(event), 200)}`));
  return tag("g", { class: `event ${event.kind}`, ...dotLook(frame, event) }, svg + title);
}

function labelDots(frame, dots) {
  const { labels, run } = frame;
  const spots = (event) => (frame.roomy ? [18, 33] : [13]).map((up) => [frame.x(event.row), frame.y(event.lane) - up]);
  for (const dot of dots) labels.reserve(frame.x(dot.row) - 5, dotY(frame, dot) - 5, frame.x(dot.row) + 5, dotY(frame, dot) + 5);
  const captioned = [];
  for (const dot of dots.filter((each) => each.caption)) {
    if (frame.far && frame.x(dot.row) < (captioned[dot.lane] ?? -Infinity) + 150) continue;
    captioned[dot.lane] = frame.x(dot.row);
    labels.place(dot.caption, spots(dot), VIOLET, BOLD, { class: "caption", ...dotLook(frame, dot) });
  }
  const rank = (dot) => (dot.marked ? 0 : ["inject", "failure"].includes(dot.kind) ? 1 : dot.kind === "log" ? 3 : 2);
  for (const dot of dots.toSorted((a, b) => rank(a) - rank(b))) {
    const text = (!frame.far || rank(dot) < 2) && laneLabel(run, dot);
    const put = (said) => labels.place(said, spots(dot), dot.marked ? RED : dotInk(run, dot), {}, dotLook(frame, dot));
    const brief = frame.scale < 0.75 && rank(dot) === 2 && text.length > 16;
    if (text && (brief || !put(text)) && dot.name && dot.kind !== "return") put(dot.name);
  }
}

// A picture that stands alone, with a heading and a key.
function drawAlone(run, layout, view, heading) {
  const { svg, height } = drawDiagram(run, layout, view);
  const lines = heading.match(new RegExp(`.{1,${Math.floor(view.width / 9.5)}}(\\s|$)|\\S+`, "g")).slice(0, 3);
  const top = 14 + 20 * lines.length;
  const title = (text, at) => words(8, 24 + 20 * at, text, heading.startsWith("✗") ? RED : INK, { ...BOLD, "font-size": 15 });
  let [key, x] = ["", 8];
  for (const type of new Set(layout.arrows.map((arrow) => arrow.about.name))) {
    const [y, colour] = [top + height + 12, run.colour(type)];
    key += line(x, y, x + 22, y, colour, { "stroke-width": usualWidth(type) + 1.1 }) + words(x + 28, y + 4, type, colour);
    x += 48 + textWidth(type);
  }
  const whole = top + height + 28;
  const inside = box(0, 0, view.width, whole, "#fff") + lines.map(title).join("") + key;
  return picture(view.width, whole, inside + tag("g", { transform: `translate(0 ${top})` }, svg));
}

// The whole run, at full size unless a width is given. One that is too long for that becomes an overview.
function drawFile(scene, hidden, heading, width) {
  const run = new Run(scene);
  const layout = layOut(run, new Set(hidden), "steps");
  const room = width ? width - gutterOf(run) : layout.dots.length > MOST_FILE_DOTS ? 1600 : Math.max(layout.width, 900);
  const view = { left: 0, scale: room / layout.width, width: room + gutterOf(run), mostDots: MOST_FILE_DOTS };
  return drawAlone(run, layout, view, heading);
}
