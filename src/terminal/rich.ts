import type { AgentEvent } from '../agent/types.ts';
import { usageLine } from './cost.ts';
import { setOwner } from './owner.ts';
import { Screen } from './screen.ts';
import { colors } from './style.ts';
import { TurnView } from './turn.ts';

/** Shows one turn on a terminal, and gives the terminal back at its end. */
export function richView(): (event: AgentEvent) => Promise<void> {
  const screen = new Screen(
    () => ({ rows: view.rows() }),
    () => {},
  );
  const view: TurnView = new TurnView(screen);
  screen.open();
  setOwner({
    pause() {
      view.diffShown = true;
      screen.close();
    },
    resume: () => screen.open(),
  });
  return async (event) => {
    await view.show(event);
    if (event.type !== 'end') return;
    if (event.usage.cost) screen.print([colors.dim(usageLine(event.usage))]);
    setOwner(undefined);
    screen.close();
  };
}
