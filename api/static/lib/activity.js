// Whether the page is still catching up. It says so as `data-busy` on <html>, for programs that drive it.

let underWay = 0;

/** The page is busy until the returned function is first called. */
export function beginWork() {
  let open = true;
  // The event stream's worker shares code with the page, and has no document.
  const count = (change) => self.document?.documentElement.toggleAttribute("data-busy", (underWay += change) > 0);
  count(1);
  return () => {
    if (open) count(-1);
    open = false;
  };
}

export function busyUntil(promise) {
  return promise.finally(beginWork());
}
