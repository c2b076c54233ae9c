// The frame of every dialog.
import type { ComponentChildren, JSX, RefObject } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

export interface ModalHandle {
  element: RefObject<HTMLDialogElement>;
  /** False once the user has closed the dialog, or has left its page. */
  isOpen: () => boolean;
  close: () => void;
}

export function useModal(): ModalHandle {
  const element = useRef<HTMLDialogElement>(null);
  return { element, isOpen: () => element.current?.open === true, close: () => element.current?.close() };
}

export function Modal(props: {
  modal: ModalHandle;
  title: string;
  wide?: boolean;
  onClose: () => void;
  children: ComponentChildren;
}): JSX.Element {
  const { modal, title, wide, onClose, children } = props;
  useLayoutEffect(() => modal.element.current?.showModal(), []);
  return (
    <dialog ref={modal.element} class={wide ? 'wide' : undefined} aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}
