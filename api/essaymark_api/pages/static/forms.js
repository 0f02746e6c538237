// Keeps what is typed into a form, in this tab alone, until it is sent; and makes reload, Back and a
// double click harmless. Every form works without this.

const DRAFT = "draft ";
const CONTROLS = ["token", "once", "page"];
const MOST_BYTES = 6e6; // Of the 8 MiB that the server reads, since signing in wraps a form.
const about = document.querySelector("meta[name=essaymark]").dataset;

const entries = (form) => [...form.querySelectorAll("[name]:not(button, [type=hidden], [type=file], [type=password])")];
const isTick = (field) => field.type === "radio" || field.type === "checkbox";
const stateOf = (field) => (isTick(field) ? field.checked : field.value);

// It names what the form was opened on, so that a draft never turns up on another essay or revision.
function draftName(form) {
  const hidden = [...form.querySelectorAll("[type=hidden]")].filter((each) => !CONTROLS.includes(each.name));
  const fields = [...hidden.map((each) => each.value), ...entries(form).map((each) => each.name)];
  return DRAFT + JSON.stringify([about.key, form.getAttribute("action"), form.dataset.draft, fields]);
}

function keep(form, without) {
  const states = entries(form).map((field) => (field.name === without ? "" : stateOf(field)));
  try {
    sessionStorage[draftName(form)] = JSON.stringify(states);
  } catch {
    sessionStorage.removeItem(draftName(form)); // It is too large to keep.
  }
}

function restore(form) {
  const draft = JSON.parse(sessionStorage.getItem(draftName(form))) ?? [];
  const changed = entries(form).map((field, place) => [field, draft[place]])
    .filter(([field, state]) => state !== undefined && state !== stateOf(field));
  for (const [field, state] of changed) {
    field[isTick(field) ? "checked" : "value"] = state;
    field.closest("details")?.setAttribute("open", "");
  }
  if (!changed.length) return;
  const note = Object.assign(document.createElement("p"), { className: "draft", textContent: "What you entered here is not sent yet. " });
  const discard = Object.assign(document.createElement("button"), { type: "button", className: "link", textContent: "Discard it" });
  discard.addEventListener("click", () => {
    form.reset();
    sessionStorage.removeItem(draftName(form));
    note.remove();
  });
  note.append(discard);
  form.prepend(note);
}

function refuseIfTooLarge(form, event) {
  if (new URLSearchParams(new FormData(form)).toString().length <= MOST_BYTES) return;
  const longest = entries(form).reduce((most, each) => (each.value.length > most.value.length ? each : most));
  longest.setCustomValidity(`This has ${longest.value.length.toLocaleString("en")} characters, far more than can be sent.`);
  longest.reportValidity();
  longest.addEventListener("input", () => longest.setCustomValidity(""), { once: true });
  event.preventDefault();
}

// A page that Back brings out of memory would send its forms' old tokens, and get the old replies.
addEventListener("pageshow", (event) => event.persisted && location.reload());
document.addEventListener("input", ({ target: { form } }) => form?.matches("[method=post]") && entries(form).length && keep(form));
document.addEventListener("click", (event) => event.detail > 1 && event.target.closest("form button") && event.preventDefault());
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[method=post]")) return;
  refuseIfTooLarge(form, event);
  if (form.matches(".account")) sessionStorage.clear();
  else if (event.submitter?.dataset.sends) keep(form, event.submitter.dataset.sends);
  else if (entries(form).length && !event.defaultPrevented) sessionStorage.sent = draftName(form);
});

// A form that was sent is done with, unless this page refuses it or asks for a confirmation.
const isOnward = performance.getEntriesByType("navigation")[0]?.redirectCount || about.shownAt;
if (about.unsent === undefined) {
  if (isOnward) sessionStorage.removeItem(sessionStorage.sent);
  sessionStorage.removeItem("sent");
} else if (!document.querySelector("[name=confirmed]")) sessionStorage.removeItem("sent");

for (const form of document.querySelectorAll("form[method=post]")) {
  if (form.matches("[data-refused]")) keep(form);
  else restore(form);
}
// The query of a page to rate on tells of the form before this one, which is old news after a reload.
const address = about.shownAt ?? (document.querySelector("[data-draft]") && location.pathname);
if (address) history.replaceState(null, "", address);
document.querySelector("[role=alert][tabindex]:not(.alone *)")?.focus();
