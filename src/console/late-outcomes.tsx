// The outcomes of requests whose dialog was closed before the answer came. They stay until they are dismissed.
import { type ComponentChildren, createContext, type JSX } from 'preact';
import { useContext, useState } from 'preact/hooks';

export interface LateOutcome {
  /** What was asked for, such as "Scale shop". */
  request: string;
  text: string;
  failed?: boolean;
}

const AnnounceContext = createContext<(outcome: LateOutcome) => void>(() => undefined);

export function useAnnounce(): (outcome: LateOutcome) => void {
  return useContext(AnnounceContext);
}

export function LateOutcomes({ children }: { children: ComponentChildren }): JSX.Element {
  const [outcomes, setOutcomes] = useState<LateOutcome[]>([]);
  return (
    <AnnounceContext.Provider value={(outcome) => setOutcomes((before) => [...before, outcome])}>
      {outcomes.map((outcome) => (
        <div key={outcome} class="notice dismissible" data-status={outcome.failed ? 'error' : undefined} role="alert">
          <span>
            <b>{outcome.request}:</b> {outcome.text}
          </span>
          <button onClick={() => setOutcomes(outcomes.filter((each) => each !== outcome))}>Dismiss</button>
        </div>
      ))}
      {children}
    </AnnounceContext.Provider>
  );
}
