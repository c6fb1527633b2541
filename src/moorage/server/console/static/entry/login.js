// Exchanges a token for a cookie. The token itself is kept nowhere.

const form = document.querySelector("form");
const input = form.elements.token;
const refusal = form.querySelector("[role=alert]");

/** Gives why not, or nothing. */
async function logIn(token) {
  const headers = { "Moorage-Console": "1", "Content-Type": "application/json" };
  const signal = AbortSignal.timeout(30_000);
  const response = await fetch("v1/session", { method: "POST", headers, body: JSON.stringify({ token }), signal });
  if (!response.ok) return (await response.json()).detail;
  const kept = await fetch("v1/whoami", { signal });
  return kept.ok ? "" : "the browser did not keep the cookie; allow cookies for this address";
}

function tell(cause) {
  refusal.textContent = cause ? `${cause.charAt(0).toUpperCase()}${cause.slice(1)}.` : "";
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  refusal.textContent = "";
  const cause = await logIn(input.value.trim()).catch(() => "the server does not answer; try again");
  if (!cause) return location.reload();
  tell(cause);
  input.select();
});

try {
  tell(sessionStorage.getItem("ended"));
  sessionStorage.removeItem("ended");
} catch {
  // Storage is switched off, so why the last session ended is not known.
}
