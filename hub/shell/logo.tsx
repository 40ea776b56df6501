/** The build puts a hash in the icon's name, so its URL is read from the page. */
const ICON_URL = document.querySelector<HTMLLinkElement>('link[rel=icon]')?.href;

export const Logo = ({ size }: { size: number }) => <img src={ICON_URL} alt="" width={size} height={size} />;
