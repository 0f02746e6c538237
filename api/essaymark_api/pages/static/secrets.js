// Copies a secret that is shown once, and takes a rater's out of the link that they followed.

const secret = document.getElementById("secret");
const copy = document.getElementById("copy");

if (copy) {
  copy.hidden = false;
  copy.addEventListener("click", async () => {
    secret.select();
    // The clipboard is offered only over HTTPS and on this computer.
    const copied = await navigator.clipboard?.writeText(secret.value).then(() => true, () => false);
    copy.textContent = copied ? "Copied" : "Selected: now copy it";
  });
} else if (secret) {
  const take = () => {
    secret.value = location.hash;
    secret.closest(".field").hidden = Boolean(location.hash);
  };
  take();
  addEventListener("hashchange", take);
}
