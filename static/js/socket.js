import { betweenPresses } from "./presses.js";

const PING_MS = 10_000;
const ANSWER_MS = 5_000;
const LONGEST_WAIT_MS = 8_000;
const FORBIDDEN = 4403;

/** A websocket that finds out when it is dead, and connects again. */
export class Socket {
  #socket;
  #timer;
  #failures = 0;
  #isAdmitted = false; // a socket that is refused opens too, but gets no frame

  /** `onState` gets "open" or "reconnecting", or at last "refused" or "signed-out". */
  constructor(path, onFrame, onState = () => {}) {
    Object.assign(this, { path, onFrame, onState });
    addEventListener("online", () => this.#ping());
    document.addEventListener("visibilitychange", () => document.hidden || this.#ping());
    this.#connect();
  }

  /** False if the frame could not go. */
  send(frame) {
    if (!this.#isAdmitted || this.#socket.readyState !== WebSocket.OPEN) return false;
    this.#socket.send(JSON.stringify(frame));
    return true;
  }

  #after(milliseconds, act) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(act, milliseconds);
  }

  #connect() {
    const address = new URL(location.origin.replace("http", "ws") + this.path());
    address.searchParams.set("explain", "1");
    const socket = (this.#socket = new WebSocket(address));
    this.#after(PING_MS, () => this.#drop());
    socket.onmessage = ({ data }) => {
      if (!this.#isAdmitted) {
        this.#isAdmitted = true;
        betweenPresses(() => this.onState("open"));
      }
      this.#failures = 0;
      this.#after(PING_MS, () => this.#ping());
      betweenPresses(() => this.onFrame(JSON.parse(data)));
    };
    socket.onclose = ({ code, reason }) => {
      if (code !== FORBIDDEN) this.#drop();
      else if (reason !== "signed-out") this.#drop("refused");
      // The browser may have a newer session than this socket had, as after a change of password.
      else this.#drop(this.#isAdmitted ? "reconnecting" : "signed-out");
    };
  }

  #ping() {
    if (this.send({ type: "ping" })) this.#after(ANSWER_MS, () => this.#drop());
  }

  #drop(state = "reconnecting") {
    // A dead socket may take minutes to report that it has closed.
    Object.assign(this.#socket, { onmessage: null, onclose: null }).close();
    this.#isAdmitted = false;
    clearTimeout(this.#timer);
    betweenPresses(() => this.onState(state));
    const wait = Math.min(400 * 2 ** this.#failures++, LONGEST_WAIT_MS) * (0.75 + Math.random() / 2);
    if (state === "reconnecting") this.#after(wait, () => betweenPresses(() => this.#connect()));
  }
}
