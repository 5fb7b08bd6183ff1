// A picture opens over the page, large enough to read, and scrolls there.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a.enlarge");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const dialog = document.createElement("dialog");
  dialog.className = "enlarged";
  const close = Object.assign(document.createElement("button"), { textContent: "Close" });
  const { src, alt } = link.querySelector("img");
  dialog.append(close, Object.assign(new Image(), { src, alt }));
  dialog.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
});
