// Keeps what is entered in a form marked data-draft through a reload, in this tab alone. The
// attribute names what the form was opened on, so a draft never turns up on another essay.

const PREFIX = "draft ";
const entries = (form) => [...form.querySelectorAll("input:not([type=hidden]), textarea")];

function restore(form, draft) {
  for (const field of entries(form).filter((each) => draft[each.name])) {
    if (field.type === "radio") field.checked = field.value === draft[field.name];
    else field.value = draft[field.name];
    field.closest("details")?.setAttribute("open", "");
  }
}

function forget(name) {
  for (const key of Object.keys(sessionStorage).filter((each) => each.startsWith(PREFIX))) {
    if (name) sessionStorage[key] = JSON.stringify({ ...JSON.parse(sessionStorage[key]), [name]: "" });
    else sessionStorage.removeItem(key);
  }
}

// A concern that has been sent is no longer a draft.
if (document.querySelector("[data-concern-sent]")) forget("concern");
document.querySelector("form.account")?.addEventListener("submit", () => forget());

for (const form of document.querySelectorAll("form[data-draft]")) {
  const key = PREFIX + form.dataset.draft;
  restore(form, JSON.parse(sessionStorage.getItem(key)) ?? {});
  const keep = () => {
    const filled = entries(form).filter((field) => field.type !== "radio" || field.checked);
    sessionStorage[key] = JSON.stringify(Object.fromEntries(filled.map((f) => [f.name, f.value])));
  };
  keep();
  form.addEventListener("input", keep);
  // The query tells of the form before this one, which is old news after a reload or Back.
  history.replaceState(null, "", location.pathname);
}
