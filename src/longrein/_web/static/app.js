// The page works without this. It adds live updates, drafts that outlast a reload, and comments on lines.
const main = document.querySelector("main");
const say = (text) => (document.querySelector("#connection").textContent = text);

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
  for (const part of page.querySelectorAll("[data-part]")) {
    if (sent.get(part.id) === part.outerHTML) continue;
    sent.set(part.id, part.outerHTML);
    document.getElementById(part.id).replaceWith(part);
    restoreDrafts(part);
  }
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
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

const draftOf = (field) => `${location.pathname}#${field.id}`;

function restoreDrafts(within) {
  for (const field of within.querySelectorAll("textarea[id]")) field.value ||= sessionStorage.getItem(draftOf(field)) ?? "";
}

restoreDrafts(document);
document.addEventListener("input", ({ target }) => {
  if (target.matches("textarea[id]")) sessionStorage.setItem(draftOf(target), target.value);
});
document.addEventListener("submit", ({ target, submitter }) => {
  for (const field of target.querySelectorAll("textarea[id]")) sessionStorage.removeItem(draftOf(field));
  submitter?.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => document.querySelector("[aria-busy]")?.removeAttribute("aria-busy"));
document.addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key === "Enter" && (ctrlKey || metaKey) && target.matches("#prompt, #message")) target.form.requestSubmit();
});
document.addEventListener("click", ({ target }) => {
  if (!target.matches("#diff .line:not(.removed) > .number")) return;
  const { path, line, text } = document.querySelector("#follow-up form").elements;
  path.value = target.closest(".file").querySelector(".name code").textContent;
  line.value = target.textContent;
  text.focus();
});
