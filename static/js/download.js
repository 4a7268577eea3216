// Shows how far a model's download has come.
const place = document.querySelector("[data-download]");
const megabytes = (bytes) => Math.round(bytes / 1e6).toLocaleString();

async function poll() {
  const progress = await fetch(place.dataset.download).then((response) => response.json()).catch(() => ({}));
  if (progress.finished) return location.reload();
  if (progress.total) {
    place.querySelector("progress").value = progress.done / progress.total;
    place.querySelector(".hint").textContent =
      progress.done < progress.total ? `${megabytes(progress.done)} of ${megabytes(progress.total)} MB` : "Checking…";
  }
  setTimeout(poll, 500);
}

if (place) poll();
