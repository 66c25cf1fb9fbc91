// The API's reference, drawn from its OpenAPI schema, with an example of each call that runs against this service.

import { $, element, takeKey } from "./common.js";
import { fields, folded, prose } from "./schema.js";

const [api, examples] = await Promise.all(["openapi.json", "static/examples.json"].map(async (url) => (await fetch(url)).json()));

/** What earlier examples gave: ids, tokens and pending exercises. An example names one as <name>. */
const known = {};
const PLACEHOLDER = /<(\w+)>/g;

const fill = (text, encode = String) => text.replace(PLACEHOLDER, (whole, name) => (name in known ? encode(known[name]) : whole));
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function request({ call, url, token, body }) {
  const [method, path] = call.split(" ");
  const filled = (value, indent) => JSON.stringify(value, (_, part) => (typeof part === "string" ? fill(part) : part), indent);
  return {
    method,
    url: new URL(".", location).href + fill(url ?? path, encodeURIComponent).slice(1),
    token: token && fill(token),
    headers: body ? { "Content-Type": "application/json" } : {},
    body: body && (filled(body).length < 90 ? filled(body) : filled(body, 2)),
  };
}

function command(example) {
  const { method, url, token, headers, body } = request(example);
  const open = example.operation.security?.length === 0;
  return [
    `curl -X ${method} ${quoted(url)}`,
    ...(open ? [] : [`-H "Authorization: Bearer ${token ?? "$DLLM_API_KEY"}"`]),
    ...Object.entries(headers).map(([name, value]) => `-H ${quoted(`${name}: ${value}`)}`),
    ...(body ? [`-d ${quoted(body)}`] : []),
  ].join(" \\\n  ");
}

/** Runs an example, after those that give what it needs. Returns the reply as text, and whether it succeeded. */
async function run(example) {
  for (const [, name] of JSON.stringify([example.url, example.token, example.body]).matchAll(PLACEHOLDER)) {
    if (name in known) continue;
    const earlier = await run(examples.find((other) => other.gives?.[name]));
    if (!earlier.ok) return earlier;
  }
  const { method, url, token, headers, body } = request(example);
  const reply = await fetch(url, { method, body, headers: { Authorization: `Bearer ${token ?? $("key").value.trim()}`, ...headers } });
  const content = await (reply.headers.get("Content-Type")?.includes("json") ? reply.json() : reply.text());
  if (reply.ok) remember(example, content);
  const text = `${reply.status} ${reply.statusText}\n${typeof content === "string" ? content : JSON.stringify(content, null, 2)}`;
  Object.assign(example.reply, { textContent: text, hidden: false });
  return { ok: reply.ok, text };
}

function remember({ gives = {}, ends = [] }, content) {
  for (const name of ends) delete known[name];
  for (const [name, path] of Object.entries(gives)) {
    known[name] = path.split(".").reduce((part, key) => part?.[key], content);
    if (known[name] === undefined) delete known[name];
  }
  for (const example of examples) example.command.textContent = command(example);
}

function article(example) {
  const [method, path] = example.call.split(" ");
  const operation = (example.operation = api.paths[path][method.toLowerCase()]);
  example.command = element("pre", { className: "command", tabIndex: 0 }, command(example));
  example.reply = element("pre", { className: "reply", tabIndex: 0, hidden: true, ariaLive: "polite" });
  const button = element("button", { ariaLabel: `Run: ${example.title}` }, "Run");
  button.onclick = async () => {
    if (example.caution && !confirm(example.caution)) return;
    const { text } = await run(example).catch((error) => ({ text: `The request wasn't answered: ${error.message}` }));
    Object.assign(example.reply, { textContent: text, hidden: false });
  };
  const [[status, success]] = Object.entries(operation.responses);
  const schemas = Object.entries({ Body: operation.requestBody, [`Reply (${status})`]: success })
    .map(([title, part]) => [title, part?.content?.["application/json"]?.schema])
    .filter(([, schema]) => schema);
  return element(
    "article",
    { className: "card stack", id: operation.operationId },
    element("div", { className: "row" }, element("h2", { className: "grow" }, example.title), button),
    element("code", {}, element("span", { className: "method" }, method), path),
    prose(operation.description),
    example.command,
    example.reply,
    ...(operation.parameters ?? []).filter((each) => each.in === "header").map((each) => prose(`Header \`${each.name}\`: ${each.description}`)),
    ...schemas.map(([title, schema]) => folded(title, fields(schema, api.components))),
  );
}

takeKey();
$("key").value = sessionStorage.apiKey ?? "";
$("calls").append(...examples.map(article));
$("contents").append(
  ...examples.map(({ title, operation }) => element("li", {}, element("a", { href: `#${operation.operationId}` }, title))),
);
$(location.hash.slice(1))?.scrollIntoView();
