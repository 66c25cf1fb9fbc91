// The teacher's page: signing in, the list of tests, and keeping the open class up to date.

import { $, attempt, call, element, moment, Refusal, show, takeKey } from "./common.js";
import { showLinks } from "./links.js";
import { prepareForm, readForm } from "./new-test.js";
import { showMastery, showProgress, showStudent } from "./watching.js";

const POLL_MS = 3000;

let watched; // The open class, as it was last drawn.
let watching = 0; // Rises whenever the view changes, so that a late reply for an earlier one is dropped.

async function api(method, path, body, headers) {
  try {
    return await call(sessionStorage.apiKey, method, `v1/${path}`, body, headers);
  } catch (error) {
    if (error.status !== 401) throw error;
    showSignIn();
    throw new Refusal(401, "That isn't this service's API key.");
  }
}

function showSignIn() {
  watching++;
  delete sessionStorage.apiKey;
  $("sidebar").hidden = $("sign-out").hidden = true;
  show("sign-in");
}

/** Shows what the address names: #new, a class's id, or with neither the latest class. */
async function route() {
  takeKey();
  if (!sessionStorage.apiKey) return showSignIn();
  const view = ++watching;
  const classes = (await api("GET", "classes")).classes.filter((each) => each.tests); // One may be just starting.
  const named = location.hash.slice(1);
  const id = named === "new" ? undefined : (classes.find((each) => each.id === named) ?? classes[0])?.id;
  $("sidebar").hidden = $("sign-out").hidden = false;
  $("classes").replaceChildren(...classes.map((each) => listed(each, each.id === id)));
  if (!id) return showForm();
  watched = undefined;
  await refresh(id, view);
  show("class");
  watch(id, view);
}

function listed({ id, name, started_at }, open) {
  const link = element("a", { href: `#${id}`, ariaCurrent: open ? "page" : null }, name, element("small", {}, moment(started_at)));
  return element("li", {}, link);
}

async function showForm() {
  const [bank, { students }] = await Promise.all([api("GET", "bank"), api("GET", "roster")]);
  prepareForm(bank, students);
  show(bank.multiple_choice ? "new" : "no-questions");
}

/** Mastery costs the service more than progress does, so it is read only when someone has moved. */
async function refresh(id, view) {
  const latest = await api("GET", `classes/${id}`);
  const progress = (group) => JSON.stringify(group?.tests.map((test) => [test.answered, test.skipped, test.stop_reason]));
  if (progress(latest) === progress(watched)) return;
  const mastery = await api("GET", `classes/${id}/mastery`);
  if (view !== watching) return;
  watched = latest;
  showProgress(latest);
  showMastery(latest, mastery, (test, label) => attempt(async () => showStudent(label, await api("GET", `sessions/${test.id}`))));
}

async function watch(id, view) {
  let failed = false;
  while (watched?.tests.some((test) => !test.stop_reason)) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if (view !== watching) return;
    try {
      await refresh(id, view);
      if (failed) $("problem").textContent = "";
      failed = false;
    } catch (error) {
      failed = true;
      $("problem").textContent = `This view may be out of date. ${error.message}`;
    }
  }
}

function on(id, type, action) {
  $(id).addEventListener(type, (event) => {
    event.preventDefault();
    attempt(action);
  });
}

on("sign-in", "submit", () => {
  sessionStorage.apiKey = $("key").value.trim();
  $("sign-in").reset();
  return route();
});
on("sign-out", "click", () => {
  delete sessionStorage.apiKey;
  location.reload(); // Leaves no name or token in the page.
});
on("new", "submit", async () => {
  const { body, key } = readForm();
  const started = await api("POST", "classes", body, { "Idempotency-Key": key });
  history.pushState(null, "", `#${started.id}`);
  await route();
  showLinks(started.tests);
});
on("hand-out", "click", async () => showLinks((await api("GET", `classes/${watched.id}`)).tests));
on("finish", "click", async () => {
  if (!confirm("End every test that is still open? Answers so far are kept, and a test can't be reopened.")) return;
  await api("POST", `classes/${watched.id}/finish`);
  await refresh(watched.id, watching);
});
addEventListener("hashchange", () => attempt(route));
attempt(route);
