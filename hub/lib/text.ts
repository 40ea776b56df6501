export const capitalize = (text: string): string => text.replace(/^./, (letter) => letter.toUpperCase());

export const getLastSegment = (path: string): string => path.split('/').findLast(Boolean) ?? path;
