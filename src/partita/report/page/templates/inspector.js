// All that is known of one event. It makes elements, never markup, so a node's text stays text.

const MOST_LISTED = 60;

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function section(title, id, ...children) {
  return element("section", { id }, element("h3", {}, title), ...children);
}

function pairs(rows) {
  const row = ([name, text, className = ""]) => element("tr", { className }, element("th", {}, name), element("td", {}, text));
  return element("table", {}, ...rows.map(row));
}

function remark(text) {
  return element("p", { className: "faint" }, text);
}

function jump(event, text) {
  const button = element("button", { className: "jump" }, text);
  button.dataset.row = event.row;
  return button;
}

function inspect(run, layout, event) {
  const step = run.stepOf(event);
  const place = event.kind === "send" && event.note && !event.note.startsWith("/") ? ` · sent at ${event.note}` : event.note ? ` · ${event.note}` : "";
  const parts = [
    element("h2", { className: event.marked ? "marked" : "" }, shortened(run.sentence(event), 400)),
    remark(`${event.time.toFixed(6)}s · event ${(run.first + event.row).toLocaleString("en")}${place}`),
    event.caption && element("p", { className: "caption" }, event.caption),
    fieldsPart(event),
    relatedPart(run, layout, event),
    callPart(run, event),
    logPart(step),
    event.lane >= 0 && statePart(run, event, step),
    event.lane >= 0 && pastPart(run, event),
  ];
  return parts.filter(Boolean);
}

function fieldsPart(event) {
  if (!event.detail) return null;
  const fields = event.kind === "failure" ? null : fieldsOf(event);
  const rows = Object.entries(fields ?? {}).map(([name, value]) => [name, JSON.stringify(value)]);
  return section(event.kind === "failure" ? "Where" : "Fields", "fields", fields ? pairs(rows) : element("pre", {}, event.detail));
}

function relatedPart(run, layout, event) {
  const together = event.kind === "send" ? run.lanes[event.lane].filter((each) => layout.lead[each.row] === layout.lead[event.row]) : [event];
  const related = [run.events[event.cause], ...together.flatMap((each) => each.ends ?? [])];
  const shown = related.filter((each) => each && each.kind !== "serve").slice(0, MOST_LISTED);
  if (!shown.length) return event.kind === "send" && remark("It had not arrived by the last event shown.");
  return section(event.cause >= 0 ? "Began with" : "Led to", "related", eventList(run, shown, event));
}

// Links to some events, each with its distance in time from `event`.
function eventList(run, others, event) {
  const item = (other) => {
    const apart = `${other.time < event.time ? "−" : "+"}${(Math.abs(other.time - event.time) * 1000).toFixed(1)}\u00a0ms`;
    return element("li", {}, jump(other, shortened(run.sentence(other), 70)), " ", element("span", { className: "faint" }, apart));
  };
  return element("ul", {}, ...others.map(item));
}

// The other half of a call between nodes: a request's replies, or a reply's request.
function callPart(run, event) {
  const send = event.kind === "send" ? event : MESSAGE_KINDS.has(event.kind) && run.events[event.cause];
  if (!send) return null;
  if (send.request >= 0) return section("In reply to", "call", eventList(run, [run.events[send.request]], event));
  const replies = (send.replies ?? []).slice(0, MOST_LISTED).map((reply) => reply.ends?.[0] ?? reply);
  return replies.length && section("Its reply", "call", eventList(run, replies, event));
}

function logPart(step) {
  const lines = step.filter((each) => each.kind === "log").map((each) => each.label);
  return lines.length && section("Logged in this step", "logged", element("pre", {}, lines.join("\n")));
}

function statePart(run, event, step) {
  const row = step.at(-1).row;
  const { attributes, reports } = run.stateAt(event.lane, row);
  const phase = run.phaseAt(event.lane, row);
  const fresh = (at) => (at >= step[0].row ? "changed" : "");
  const named = row > run.statesEnd ? [] : [...attributes].sort(([a], [b]) => a.localeCompare(b));
  const rows = [
    ...(phase ? [["state", phase.text]] : []),
    ...[...reports.values()].map((report) => ["reported", report.label, fresh(report.row)]),
    ...named.map(([name, { text, row }]) => [name, text, fresh(row)]),
  ];
  return section(`Node ${run.nodes[event.lane]} after this step`, "state", pairs(rows), remark(stateDoubt(run, step)));
}

function stateDoubt(run, step) {
  const last = step.at(-1);
  const next = run.lanes[last.lane].find((each) => each.row > last.row && each.kind !== "drop");
  const stopped = next?.kind === "inject" && ["crash", "pause"].includes(next.name) && next.time === last.time;
  if (run.stepGap) return "Only the simulator records a node's attributes.";
  if (last.row > run.statesEnd) return "Attributes were not recorded this far into the run.";
  const cutShort = (stopped && last.kind !== "state") || step.some((each) => each.kind === "failure");
  return cutShort ? "The step was cut short, so the attributes are those from before it." : "";
}

function pastPart(run, event) {
  const latest = (row, lane) => {
    const last = run.events[row];
    return last && last !== event && [`node ${run.nodes[lane]}`, jump(last, shortened(`${clockText(last.time)} ${last.label}`, 44))];
  };
  const frontier = run.pastOf(event);
  const rows = frontier.map(latest).filter(Boolean);
  const said = rows.length ? "The latest event of each other node that could have affected it:" : `No other node could have affected it${run.first > 0 ? " in the events shown" : ""}.`;
  const doubt = run.certain ? "" : remark("A gRPC server's own order of events is as the hub saw it.");
  return section("Causal past", "past", remark(said), pairs(rows.slice(0, MOST_LISTED)), doubt);
}
