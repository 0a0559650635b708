// The open call: its alerts, its transcript as it is spoken, and at the end its summary.
import { arrange, byId, clock, make, moodLine, percent, toneOf } from "./draw.js";
import { details } from "./list.js";

const SENSES = { text: "Words", audio: "Voice", video: "Face" };
const SKIPPED = { agent: "not read for agents", language: "in another language", overload: "skipped under load" };

export class CallView {
  key = null;
  #turns = new Map(); // id: the turn and its element
  #alerts = new Map();
  #evidence = new Set();
  #waiting = [];

  constructor(onAcknowledge) {
    this.onAcknowledge = onAcknowledge;
  }

  show(key) {
    this.key = key;
    this.#turns.clear();
    this.#alerts.clear();
    this.#waiting = [];
    for (const id of ["name", "about", "course", "alerts", "turns"]) byId(id).replaceChildren();
    byId("summary").hidden = true;
    byId("call").hidden = !key;
    byId("hint").hidden = Boolean(key);
    document.body.classList.toggle("opened", Boolean(key));
  }

  describe(call) {
    if (!call) {
      byId("about").textContent = "This call is no longer on the board.";
      return;
    }
    byId("name").textContent = call.name;
    byId("about").textContent = [details(call), `frustration ${percent(call.level)}`].filter(Boolean).join(" · ");
    moodLine(byId("course"), call.line).setAttribute("class", toneOf(call.level));
  }

  update({ whole, turns, gone, alerts, acknowledged, summary }) {
    const scroller = byId("transcript");
    const following = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
    if (whole) this.#turns.clear();
    for (const id of gone) this.#turns.delete(id);
    this.#evidence = new Set(alerts.flatMap((alert) => alert.evidence));
    for (const turn of turns) {
      const element = this.#turns.get(turn.id)?.element ?? make("li", "");
      this.#turns.set(turn.id, { turn, element: drawTurn(element, turn) });
    }
    const all = [...this.#turns.values()];
    if (all.every(({ turn }) => turn.start != null)) all.sort((a, b) => a.turn.start - b.turn.start);
    for (const { turn, element } of all) element.classList.toggle("evidence", this.#evidence.has(turn.id));
    arrange(byId("turns"), all.map(({ element }) => element));
    this.#waiting = alerts.filter((alert) => !acknowledged.includes(alert.id));
    const inOrder = [...alerts.filter((alert) => !this.#waiting.includes(alert)), ...this.#waiting];
    arrange(byId("alerts"), inOrder.reverse().map((alert) => this.#alert(alert)));
    if (summary) drawSummary(summary);
    if (following) scroller.scrollTop = scroller.scrollHeight;
  }

  acknowledgeLatest() {
    if (this.#waiting.length) this.onAcknowledge(this.#waiting.at(-1).id);
  }

  #alert(alert) {
    if (!this.#alerts.has(alert.id)) {
      const button = make("button", "button");
      button.onclick = () => this.onAcknowledge(alert.id);
      const link = make("button", "link", alert.evidence.length > 1 ? "Show the turns" : "Show the turn");
      let next = 0;
      link.onclick = () => this.#turns.get(alert.evidence[next++ % alert.evidence.length])?.element.focus();
      const about = [alert.at != null && clock(alert.at), alert.speaker, alert.rule].filter(Boolean);
      const words = make("div", "", make("strong", "", alert.message), make("span", "soft", about.join(" · "), " · "), link);
      this.#alerts.set(alert.id, make("li", "", words, button));
    }
    const element = this.#alerts.get(alert.id);
    const waits = this.#waiting.includes(alert);
    element.className = `alert ${waits ? "high" : "plain"}`;
    element.lastChild.textContent = waits ? "Acknowledge" : "✓ Acknowledged";
    element.lastChild.ariaDisabled = !waits;
    return element;
  }
}

function emotionPill({ emotion, confidence }) {
  const pill = make("span", "pill plain", `${emotion} ${percent(confidence)}`);
  pill.dataset.emotion = emotion;
  return pill;
}

function drawTurn(element, turn) {
  const senses = Object.entries(SENSES).flatMap(([modality, name]) => {
    const [read, why] = [turn.modalities[modality], turn.skipped?.[modality]];
    if (read?.emotion) return `${name}: ${read.emotion} ${percent(read.confidence)}`;
    return why ? `${name}: ${SKIPPED[why] ?? why}` : [];
  });
  const aspects = (turn.aspects ?? []).map(({ aspect, sentiment }) => `${aspect}: ${sentiment}`);
  element.className = `turn ${turn.role === "agent" ? "agent" : ""} ${turn.final ? "" : "provisional"}`;
  element.tabIndex = -1;
  element.replaceChildren(
    make(
      "header",
      "",
      make("strong", "", turn.speaker),
      turn.start != null && make("span", "soft", clock(turn.start)),
      turn.emotion && emotionPill(turn),
      turn.frustration >= 0.3 && make("span", `pill ${toneOf(turn.frustration)}`, `frustration ${percent(turn.frustration)}`),
      !turn.final && make("span", "soft", "provisional"),
    ),
    make("p", turn.text ? "words" : "words wordless", turn.text ?? (turn.final ? "No words" : "Speaking…")),
    make("footer", "", [...senses, ...aspects].join(" · ")),
  );
  return element;
}

function drawSummary(summary) {
  const parts = Object.entries(summary.speakers).flatMap(([name, speaker]) => {
    const facts = {
      Emotions: Object.entries(speaker.emotions).map(([emotion, share]) => `${emotion} ${percent(share)}`).join(", "),
      Frustration: speaker.start && `${percent(speaker.start.frustration)} at the start, ${percent(speaker.end.frustration)} at the end`,
      "By quarter": speaker.turns && speaker.quarters.map((mood) => percent(mood?.frustration)).join(" → "),
      "Worst moment": speaker.role !== "agent" && speaker.worst?.text,
      Talk: speaker.talk_s != null && `${clock(speaker.talk_s)}, interruptions: ${speaker.interruptions}`,
    };
    const listed = Object.entries(facts).filter(([, value]) => value);
    return [make("h3", "", name), make("dl", "facts", ...listed.flatMap(([term, value]) => [make("dt", "", term), make("dd", "", value)]))];
  });
  const silence = summary.silence_s == null ? "" : ` Silence: ${clock(summary.silence_s)}.`;
  byId("summary").replaceChildren(make("p", "soft", `The call has ended.${silence}`), ...parts);
  byId("summary").hidden = false;
}
