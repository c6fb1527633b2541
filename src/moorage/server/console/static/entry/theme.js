// Runs before the first paint, so that a chosen theme never flashes the other.
try {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "system";
} catch {
  // Storage is switched off, and the system's theme holds.
}
