// What a page shows is kept after the # of its address, so each view has a link and Back works.

const hashOf = (changes) => `#${new URLSearchParams(changes)}`;

const address = {
  watchers: [],

  read: () => Object.fromEntries(new URLSearchParams(location.hash.slice(1))),

  // An empty value removes its key. `replace` is for changes that Back should not step through.
  go(changes, { replace = false } = {}) {
    const before = this.read();
    const kept = Object.entries({ ...before, ...changes }).filter(([, value]) => value);
    const hash = hashOf(kept);
    const isSame = hash === hashOf(before);
    history[replace || isSame ? "replaceState" : "pushState"](null, "", hash);
    this.announce(changes);
  },

  watch(watcher) {
    this.watchers.push(watcher);
    watcher(this.read(), {});
  },

  announce(changes) {
    for (const watcher of this.watchers) watcher(this.read(), changes);
  },
};

addEventListener("popstate", () => address.announce({}));

// A link names only what it changes.
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  address.go(Object.fromEntries(new URLSearchParams(link.getAttribute("href").slice(1))));
});

// A slash goes to the search box of the part that has the focus, or else to the page's first.
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, dialog")) return;
  event.preventDefault();
  (event.target.closest(".viewer") ?? document).querySelector("input")?.focus();
});
