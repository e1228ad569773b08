// A run, as scene.py describes it, with the questions that the views ask of it.

const MESSAGE_KINDS = new Set(["send", "deliver", "drop"]);

// The first index whose item passes a test that all later items pass too.
function firstIndex(items, test) {
  let low = 0;
  for (let high = items.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (test(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

class Run {
  constructor(scene) {
    Object.assign(this, scene);
    const { texts, nodes } = scene;
    this.events = scene.rows.map(([time, kind, lane, name, label, detail, note, peer, cause, request], row) => ({
      row, time, lane, peer, cause, request, kind: texts[kind], name: texts[name], label: texts[label],
      detail: texts[detail], note: texts[note], caption: "", marked: false, turning: false, ends: null, replies: null,
    }));
    this.lanes = nodes.map(() => []);
    this.arrows = [];
    for (const event of this.events) this.#link(event);
    for (const send of this.events) {
      if (send.kind === "send" && !send.ends && send.peer >= 0 && send.lane >= 0) {
        this.arrows.push({ send, end: null, about: send, source: send.lane, target: send.peer });
      }
    }
    for (const [row, text] of scene.captions) this.events[row].caption = texts[text];
    for (const row of scene.marks) this.events[row].marked = true;
    this.phases = nodes.map(() => []);
    for (const [lane, from, to, text, strong] of scene.phases) {
      this.phases[lane].push({ from, to, text: texts[text], strong });
      for (const row of strong ? [from, to] : []) if (this.events[row]) this.events[row].turning = true;
    }
    this.edgeStyles = new Map(scene.drawn.map((edge) => edge.slice(4)));
    const seen = this.arrows.map((arrow) => arrow.about.name);
    this.types = [...new Set([...scene.types, ...seen])];
  }

  #link(event) {
    if (event.lane < 0) return;
    this.lanes[event.lane].push(event);
    const cause = this.events[event.cause] ?? null;
    if (cause) (cause.ends ??= []).push(event);
    if (event.request >= 0) (this.events[event.request].replies ??= []).push(event);
    if (event.kind !== "send" && MESSAGE_KINDS.has(event.kind) && event.peer >= 0) {
      this.arrows.push({ send: cause, end: event, about: event, source: event.peer, target: event.lane });
    }
  }

  colour(type) {
    return this.typeColours[this.types.indexOf(type)] ?? this.colours.at(-1);
  }

  sentence(event) {
    const words = { label: event.label, name: event.name, peer: this.nodes[event.peer] ?? "?" };
    const said = (this.says[event.kind] ?? "{label}").replace(/\{(\w+)\}/g, (_, key) => words[key]);
    return event.lane < 0 || event.kind === "inject" ? said : `Node ${this.nodes[event.lane]} ${said}`;
  }

  phaseAt(lane, row) {
    const phase = this.phases[lane][firstIndex(this.phases[lane], (each) => each.to > row)];
    return phase && phase.from <= row ? phase : null;
  }

  bandsAt(row) {
    return this.bands.filter((band) => band.from <= row && row < band.to);
  }

  // What the node did in one go: from a delivery, a call or a timer, to its next wait.
  stepOf(event) {
    if (event.lane < 0 || event.kind === "drop") return [event];
    const lane = this.lanes[event.lane].filter((each) => each.kind !== "drop");
    const begins = (at) =>
      ["deliver", "invoke", "inject"].includes(lane[at].kind) ||
      (lane[at].kind === "serve" && lane[at - 1].kind !== "invoke") ||
      lane[at - 1].kind === "state" ||
      lane[at].time - lane[at - 1].time > this.stepGap;
    let first = lane.indexOf(event);
    let last = first;
    while (first > 0 && !begins(first)) first--;
    while (last + 1 < lane.length && !begins(last + 1)) last++;
    return lane.slice(first, last + 1);
  }

  // The attributes and the latest reports since the node last booted, each with its row.
  stateAt(lane, row) {
    const attributes = new Map();
    const reports = new Map();
    const events = this.lanes[lane];
    let at = firstIndex(events, (each) => each.row > row) - 1;
    for (; at >= 0; at--) {
      const event = events[at];
      if (event.kind === "inject" && ["crash", "restart"].includes(event.name)) break;
      if (event.kind === "report" && !reports.has(event.name)) reports.set(event.name, event);
      for (const [name, text] of event.kind === "state" ? Object.entries(fieldsOf(event) ?? {}) : []) {
        if (!attributes.has(name)) attributes.set(name, { text, row: event.row });
      }
    }
    for (const [name, text] of at < 0 ? Object.entries(this.earlier[lane]) : []) {
      if (!attributes.has(name)) attributes.set(name, { text, row: -1 });
    }
    return { attributes, reports };
  }

  // For each lane, the last row that could have affected the event, or -1.
  pastOf(event) {
    const frontier = this.nodes.map(() => -1);
    const start = event.kind === "drop" ? this.events[event.cause] : event;
    if (!start || start.lane < 0) return frontier;
    frontier[start.lane] = start.row;
    for (let row = start.row; row >= 0; row--) {
      const { kind, lane, peer, cause } = this.events[row];
      if (kind === "deliver" && row <= frontier[lane] && cause > frontier[peer]) frontier[peer] = cause;
    }
    return frontier;
  }
}

// Null if there are none, or if they were too long to be kept whole. No float holds a 64-bit integer.
function fieldsOf(event) {
  const exact = (_, value, { source } = {}) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && source ? JSON.rawJSON(source) : value;
  try {
    return JSON.parse(event.detail, exact);
  } catch {
    return null;
  }
}

function isCut(bands, from, to) {
  const covers = (link, a, b) => link[0] === a && link[1] === b;
  return bands.some(({ kind, link, bothWays, groups }) =>
    kind === "cut"
      ? covers(link, from, to) || (bothWays && covers(link, to, from))
      : groups.some((group) => group.includes(from) !== group.includes(to)),
  );
}

function clockText(seconds) {
  return `${seconds.toFixed(3)}s`;
}
