// Shows how far a clone has come, and moves on when it has ended.
const place = document.querySelector("[data-clone]");

async function poll() {
  const status = place.querySelector('[role="status"]');
  const response = await fetch(place.dataset.clone).catch(() => null);
  if (response && response.status < 500) {
    const progress = await response.json().catch(() => ({}));
    if (!progress.running) return location.reload();
    if (status.textContent !== progress.step) status.textContent = progress.step;
    if (progress.percent !== null) place.querySelector("progress").value = progress.percent;
  } else {
    status.textContent = "Loomweb does not answer. Trying again…";
  }
  setTimeout(poll, 500);
}

if (place) poll();
