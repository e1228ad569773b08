// Which events are drawn, and how far to the right. Places never go back in the trace's order,
// so what overlaps in the diagram overlapped in the run.

const GROUPS = {
  invoke: "calls", return: "calls", abort: "calls", waiting: "calls",
  report: "reports", log: "logs", write: "writes",
};
const GAP = { lane: 26, flight: 74, turn: 18, idle: 22, edge: 50 };
const IDLE_S = 0.05;
const LANE_LABEL_CHARS = 30;

// What a filter calls the event.
function filterKey(event) {
  return MESSAGE_KINDS.has(event.kind) ? event.name : GROUPS[event.kind] && `:${GROUPS[event.kind]}`;
}

function isDrawn(event, hidden) {
  if (event.marked) return true;
  if (hidden.has(filterKey(event))) return false;
  if (event.caption) return true;
  return !["serve", "state", "stall", "epoch", "end", "protos"].includes(event.kind) && event.label !== "";
}

// The words above an event's dot.
function laneLabel(run, event) {
  if (MESSAGE_KINDS.has(event.kind) || event.kind === "serve" || event.lane < 0 || event.caption) return "";
  if (event.kind === "inject" && event.name !== "clock") return event.name;
  const phase = run.phaseAt(event.lane, event.row);
  if (phase?.from === event.row && phase.text === event.label) return "";
  if (["waiting", "preempted", "remark"].includes(event.kind)) return event.label;
  return shortened(event.kind === "log" ? `“${event.label}”` : event.label, LANE_LABEL_CHARS);
}

// `x` has a place for every row. The sends of a broadcast share the dot that `lead` names.
function layOut(run, hidden, axis) {
  const count = run.events.length;
  const x = new Float64Array(count);
  const lead = new Int32Array(count).fill(-1);
  const dots = [];
  const lanes = run.nodes.map(() => ({ dots: [], free: 0, labelFree: 0 }));
  let cursor = GAP.edge;
  for (const event of run.events) {
    const lane = lanes[event.lane];
    const last = lane?.dots.at(-1);
    if (!isDrawn(event, hidden)) {
      if (event.turning) cursor += GAP.turn;
    } else if (last && lead[lane.previous?.row] === last.row && isSameBroadcast(run, last, event)) {
      lead[event.row] = last.row;
    } else {
      const room = Math.max(textWidth(laneLabel(run, event)), textWidth(event.caption)) / 2;
      if (event.turning || event.marked || !lane) cursor += GAP.turn;
      if (event.time - (dots.at(-1)?.time ?? 0) > IDLE_S) cursor += GAP.idle;
      if (MESSAGE_KINDS.has(event.kind) && lead[event.cause] >= 0) {
        cursor = Math.max(cursor, x[lead[event.cause]] + GAP.flight);
      }
      if (lane) {
        cursor = Math.max(cursor, lane.free, room ? lane.labelFree + room : 0);
        lane.free = cursor + GAP.lane;
        if (room) lane.labelFree = cursor + room + 8;
        lane.dots.push(event);
      }
      lead[event.row] = event.row;
      dots.push(event);
    }
    x[event.row] = cursor;
    if (lane && event.kind !== "drop") lane.previous = event;
  }
  const startS = run.events[0]?.time ?? 0;
  const perSecond = (cursor - GAP.edge) / Math.max((dots.at(-1)?.time ?? 0) - startS, 1e-6);
  if (axis === "time") {
    for (const { row, time } of run.events) {
      x[row] = Math.min(cursor, Math.max(x[row - 1] ?? 0, GAP.edge + (time - startS) * perSecond));
    }
  }
  const width = cursor + 2 * GAP.edge;
  const arrows = run.arrows.filter(({ send, end }) => lead[send?.row] >= 0 || lead[end?.row] >= 0);
  return {
    x, lead, dots, arrows, width, axis, startS, perSecond, hidden,
    lanes: lanes.map((lane) => lane.dots),
    at: (row) => (row < 0 ? 0 : row >= count ? width : x[lead[row] >= 0 ? lead[row] : row]),
  };
}

function isSameBroadcast(run, first, event) {
  return (
    event.kind === "send" && first.kind === "send" && first.label === event.label &&
    first.caption === event.caption && first.peer !== event.peer && !event.marked &&
    event.time - first.time <= run.stepGap
  );
}
