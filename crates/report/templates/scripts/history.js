// Stores the table's filters and sort order, and the open dialog, in the session history.
// Opening the dialog pushes a history entry, so that Back closes the dialog.

// `history.back()` is asynchronous. Changes that occur before it completes are saved afterwards.
let isBackPending = false;

function saveViewState() {
  if (isBackPending) return;
  const state = { catalogue: getCatalogueState(), rowIndex: dialog.open ? dialog.dataset.rowIndex : null };
  const isDialogEntry = Boolean(history.state?.rowIndex);
  if (isDialogEntry && !dialog.open) {
    isBackPending = true;
    history.back();
  } else if (!isDialogEntry && dialog.open) {
    history.pushState(state, "");
  } else {
    history.replaceState(state, "");
  }
}

function restoreViewState() {
  // An entry has no state after the initial load, and after a link to a section is followed.
  if (isBackPending || !history.state) {
    isBackPending = false;
    return saveViewState();
  }
  const { catalogue: catalogueState, rowIndex } = history.state;
  // Rendering the table again would remove the focus from the row whose dialog was open.
  if (JSON.stringify(catalogueState) !== JSON.stringify(getCatalogueState())) setCatalogueState(catalogueState);
  if (rowIndex in DATA.games) showDetails(rowIndex);
  else dialog.close();
}

dialog.addEventListener("close", saveViewState);
addEventListener("pageshow", restoreViewState);
// The browser restores form controls after `popstate`, so wait for the next task.
addEventListener("popstate", () => setTimeout(restoreViewState));
