const SOURCE_PATH_PATTERNS = [
  /\.([cm]?[jt]sx?|vue|svelte|astro|css|s[ac]ss|less)$/,
  /\.([ch]|cc|hh|[ch](pp|xx)|mm?|cu|rs|go|zig|swift)$/,
  /\.(java|kts?|scala|groovy|clj[cs]?|[cf]s|vb|exs?|[eh]rl|hs|mli?|dart)$/,
  /\.(py[ix]?|rb|erb|php|p[lm]|lua|jl|[rR]|(ba|z)?sh|ps1)$/,
  /\.(sql|proto|graphql|tf)$/,
];

export const isSourceFile = (path: string): boolean => SOURCE_PATH_PATTERNS.some((pattern) => pattern.test(path));
