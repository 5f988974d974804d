// The page works without this. It adds live updates, drafts that outlast a reload, and comments on lines.
const main = document.querySelector("main");
const say = (text) => (document.querySelector("#connection").textContent = text);
const DRAFTS = "textarea[id], [data-draft]";
const draftOf = (field) => `${location.pathname}#${field.id}`;
const keep = (field) => sessionStorage.setItem(draftOf(field), field.value);

// The markup of each part as the server last sent it. The live one changes as it is used.
const sent = new Map([...document.querySelectorAll("[data-part]")].map((part) => [part.id, part.outerHTML]));
let wanted, isFetching;

async function catchUp(stamp) {
  wanted = stamp;
  if (isFetching || wanted === main.dataset.stamp) return;
  isFetching = true;
  try {
    const response = await fetch(location.href);
    if (response.ok) takeParts(new DOMParser().parseFromString(await response.text(), "text/html"));
  } catch {
    // The stream says so, and brings a stamp when it is back.
  }
  isFetching = false;
  if (wanted !== stamp) catchUp(wanted);
}

function takeParts(page) {
  const focused = document.activeElement.id;
  const answers = [...document.querySelectorAll("#asks textarea")].filter((field) => field.value);
  for (const part of page.querySelectorAll("[data-part]")) {
    if (sent.get(part.id) === part.outerHTML) continue;
    sent.set(part.id, part.outerHTML);
    document.getElementById(part.id).replaceWith(part);
    restoreDrafts(part);
  }
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  // An answer that was being typed outlasts its question.
  for (const { value } of answers.filter((field) => !document.getElementById(field.id))) {
    const message = document.querySelector("#message");
    message.value = `${message.value}\n${value}`.trim();
    keep(message);
  }
  if (document.title !== page.title) document.querySelector("#news")?.replaceChildren(page.title);
  document.title = page.title;
  main.dataset.stamp = page.querySelector("main").dataset.stamp;
}

function addSteps(markup) {
  const steps = document.querySelector("#steps");
  const isAtTheEnd = steps.scrollHeight - steps.scrollTop - steps.clientHeight < 40;
  steps.insertAdjacentHTML("beforeend", markup);
  if (isAtTheEnd) steps.scrollTop = steps.scrollHeight;
}

// A browser gives a site six connections, so a tab that is not shown holds none.
const address = main.dataset.live && new URL(main.dataset.live, location);
let stream;

function listen() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource(address);
  stream.onopen = () => say("");
  stream.onerror = () =>
    say(
      stream.readyState === EventSource.CLOSED
        ? "This page is no longer live. Open the link that longrein web prints."
        : "The connection is lost. Trying again… Is longrein web still running?",
    );
  stream.addEventListener("stamp", ({ data }) => catchUp(JSON.parse(data)));
  stream.addEventListener("steps", ({ data, lastEventId }) => {
    address.searchParams.set("after", lastEventId);
    addSteps(JSON.parse(data));
  });
}

if (address) {
  document.addEventListener("visibilitychange", listen);
  listen();
  document.querySelector("#steps")?.scrollTo(0, 1e9);
}

function restoreDrafts(within) {
  for (const field of within.querySelectorAll(DRAFTS)) field.value ||= sessionStorage.getItem(draftOf(field)) ?? "";
}

// A draft goes only once the server has said that it took the form.
const taken = `sent ${new URLSearchParams(location.search).get("sent")}`;
for (const name of JSON.parse(sessionStorage.getItem(taken) ?? "[]")) sessionStorage.removeItem(name);
sessionStorage.removeItem(taken);
restoreDrafts(document);
document.addEventListener("input", ({ target }) => target.matches(DRAFTS) && keep(target));
document.addEventListener("submit", ({ target, submitter }) => {
  const key = target.elements.key ?? target.elements.ask;
  sessionStorage.setItem(`sent ${key?.value}`, JSON.stringify([...target.querySelectorAll(DRAFTS)].map(draftOf)));
  submitter?.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => document.querySelector("[aria-busy]")?.removeAttribute("aria-busy"));
document.addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key === "Enter" && (ctrlKey || metaKey) && target.matches("#prompt, #message")) target.form.requestSubmit();
});
document.addEventListener("click", ({ target }) => {
  if (!target.matches("#diff .line:not(.removed) > .number")) return;
  const { path, line, text } = document.querySelector("#follow-up form").elements;
  const name = target.closest(".file").querySelector(".name code").textContent;
  if (![...path.options].some((option) => option.value === name)) path.add(new Option(name));
  path.value = name;
  line.value = target.textContent;
  [path, line].forEach(keep);
  text.focus();
});
