// The specimen report's button.

document.querySelector("button").addEventListener("click", () => print());
