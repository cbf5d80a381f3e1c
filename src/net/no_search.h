// The end of a sandbox's resolv.conf. Every name has an answer, so a search domain would be added
// to names that are whole. Up to 1.2.3, musl would add even the dot to a name that has none.
#pragma once

#define RESOLVER_NO_SEARCH "search .\noptions ndots:0\n"
