export const COMPONENT_SHA256: string;
