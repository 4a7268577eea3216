const PING_MS = 10_000;
const ANSWER_MS = 5_000;
const LONGEST_WAIT_MS = 8_000;
const FORBIDDEN = 4403;

/** A websocket that finds out when it is dead, and connects again. */
export class Socket {
  #socket;
  #timer;
  #failures = 0;

  /** `onState` gets "open", "reconnecting" or "refused". */
  constructor(path, onFrame, onState = () => {}) {
    Object.assign(this, { path, onFrame, onState });
    addEventListener("online", () => this.#ping());
    document.addEventListener("visibilitychange", () => document.hidden || this.#ping());
    this.#connect();
  }

  /** False if the frame could not go. */
  send(frame) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return false;
    this.#socket.send(JSON.stringify(frame));
    return true;
  }

  #after(milliseconds, act) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(act, milliseconds);
  }

  #connect() {
    const socket = (this.#socket = new WebSocket(location.origin.replace("http", "ws") + this.path()));
    this.#after(PING_MS, () => this.#drop());
    socket.onopen = () => {
      this.#after(PING_MS, () => this.#ping());
      this.onState("open");
    };
    socket.onmessage = ({ data }) => {
      this.#failures = 0;
      this.#after(PING_MS, () => this.#ping());
      this.onFrame(JSON.parse(data));
    };
    socket.onclose = ({ code }) => this.#drop(code === FORBIDDEN);
  }

  #ping() {
    if (this.send({ type: "ping" })) this.#after(ANSWER_MS, () => this.#drop());
  }

  #drop(forbidden = false) {
    // A dead socket may take minutes to report that it has closed.
    Object.assign(this.#socket, { onopen: null, onmessage: null, onclose: null }).close();
    this.#socket = null;
    clearTimeout(this.#timer);
    this.onState(forbidden ? "refused" : "reconnecting");
    const wait = Math.min(400 * 2 ** this.#failures++, LONGEST_WAIT_MS) * (0.75 + Math.random() / 2);
    if (!forbidden) this.#after(wait, () => this.#connect());
  }
}
