// What all the pages share. Text only ever enters a page as text nodes, and the content policy forbids any other way.

export const $ = (id) => document.getElementById(id);

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const moment = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export const nameOf = (test) => test.name ?? test.student;

/** The name, with the id where another student in these tests shares it. */
export function labelOf(test, tests) {
  const name = nameOf(test);
  if (!tests.some((other) => other.id !== test.id && nameOf(other) === name)) return name;
  return test.student.startsWith(name) ? test.student : `${name} (${test.student})`;
}

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Shows one of the page's views, and moves a screen reader to its heading. */
export function show(id) {
  for (const view of document.querySelectorAll("[data-view]")) view.hidden = view.id !== id;
  $(id).querySelector("h1").focus({ preventScroll: true });
  scrollTo(0, 0);
}

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

const PATIENCE_MS = 20_000;
const RETRY_PAUSES_MS = [300, 1000, 3000];
const PASSING_FAULTS = [0, 429, 502, 503, 504];

/** Calls the service, and again if it is busy or out of reach. Every call that the pages make is safe to repeat. */
export async function call(secret, method, path, body, headers = {}) {
  if (!/^[ -~]+$/.test(secret)) throw new Refusal(401); // No header can hold it.
  headers = { Authorization: `Bearer ${secret}`, "Content-Type": "application/json", ...headers };
  for (const pause of [...RETRY_PAUSES_MS, null]) {
    let status = 0, content;
    try {
      const signal = AbortSignal.timeout(PATIENCE_MS);
      const reply = await fetch(path, { method, headers, body: JSON.stringify(body), signal, cache: "no-store" });
      content = await reply.json();
      if (reply.ok) return content;
      status = reply.status;
    } catch {
      // The network is down, or a proxy answered in the service's place.
    }
    if (!PASSING_FAULTS.includes(status)) throw new Refusal(status, content.detail);
    if (!pause) throw new Refusal(status, "The service isn't answering. Nothing is lost: try again in a moment.");
    await new Promise((resolve) => setTimeout(resolve, pause * (0.5 + Math.random())));
  }
}

/** Takes the API key from a link's #key=, which browsers don't send, out of the address bar and into this tab. */
export function takeKey() {
  const key = location.hash.match(/^#key=(.+)/)?.[1];
  if (!key) return;
  sessionStorage.apiKey = decodeURIComponent(key);
  history.replaceState(null, "", location.pathname);
}

/** Does one thing at a time, and says why if it fails. */
export async function attempt(action, problem = $("problem")) {
  if (document.body.ariaBusy) return;
  document.body.ariaBusy = "true";
  problem.textContent = "";
  try {
    await action();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    problem.textContent = error.message;
    problem.scrollIntoView({ block: "nearest" });
  } finally {
    document.body.ariaBusy = null;
  }
}
