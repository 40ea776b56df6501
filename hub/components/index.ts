export * from './button.tsx';
export * from './dialog.tsx';
export * from './display.tsx';
export * from './filters.tsx';
export * from './form.tsx';
export * from './list.tsx';
export * from './page.tsx';
export * from './time.tsx';
