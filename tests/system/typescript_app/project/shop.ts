// What the guides' examples take to be the reader's own code.

export const addresses = ["bob@example.com", "eve@example.com"];
export const database = { async connect() {}, async close() {} };

export const sendMail = async (to: string, text: string) => text && `sent to ${to}`;
export const scaleImage = async (url: string, width: number) => url.replace(".", `-${width}.`);
export const buildReport = async (kind: string) => kind;
export const bankIsBusy = async () => false;
export const currentTenant = () => "acme";
export const recordDuration = (queue: string, millis: number) => void [queue, millis];
export const reportError = (id: string, error: unknown) => void [id, error];

/** As much of a BullMQ queue as the move of delayed jobs uses. */
export const queue = {
  getDelayed: async () => [{ id: "1", data: { to: "ada@example.com" }, timestamp: Date.now(), delay: 36e5, async remove() {} }],
};
