// While anything on the page is marked data-pending, fetch the page again and swap in the parts
// marked data-live. Every page works without this; it only saves reloading.

const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 3000;

const isPending = (page) => page.querySelector("[data-pending]") !== null;
const focusable = (part) => [...part.querySelectorAll("a, button, summary, [tabindex]")];

function swap(part, fresh) {
  const opened = [...part.querySelectorAll("details")].map((details) => details.open);
  fresh.querySelectorAll("details").forEach((details, place) => (details.open = opened[place]));
  const once = part.querySelector("[name=once]")?.value;
  if (once) fresh.querySelectorAll("[name=once]").forEach((field) => (field.value = once));
  if (part.isEqualNode(fresh)) return;
  const focused = document.activeElement;
  const hadFocus = part.contains(focused);
  if (hadFocus && focused.matches("input, textarea") && focused.value) return; // Somebody is typing.
  part.replaceWith(fresh);
  // Matched by wording, so that the focus never lands on a different button.
  if (hadFocus) {
    const same = focusable(fresh).find((each) => each.textContent === focused.textContent);
    same?.focus({ preventScroll: true });
  }
}

async function refresh() {
  const reply = await fetch(location.href);
  if (reply.status === 401 || reply.status === 404) location.reload();
  if (!reply.ok) return;
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh) swap(part, fresh);
  }
}

async function follow() {
  const announcement = document.createElement("p");
  announcement.className = "unseen";
  announcement.role = "status";
  document.querySelector("main").append(announcement);
  for (let pause = FIRST_PAUSE_MS; isPending(document); pause = Math.min(1.5 * pause, LONGEST_PAUSE_MS)) {
    await new Promise((resume) => setTimeout(resume, pause));
    // A service that is restarting is asked again after the next pause.
    if (!document.hidden) await refresh().catch(() => {});
  }
  announcement.textContent = "Nothing is waiting any more.";
}

if (isPending(document)) follow();
